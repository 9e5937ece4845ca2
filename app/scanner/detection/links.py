"""The links that an agent's options give it: handoffs, sub-agents and guardrails."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from app.scanner.detection.references import agents_in, agents_run_by, items_in
from app.scanner.detection.tools import description_sites
from app.scanner.found import AgentReference, FoundLink
from app.scanner.graph import LinkKind
from app.scanner.resolution.options import option, options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Foreign, Term, Value
from app.slots import SlotKind, SlotRole
from app.syntax import CallExpression, Function, last_name

# The options of an agent that name other agents. They can also be set after its definition.
LINK_OPTIONS = {
    "handoffs": LinkKind.HANDOFF,
    "sub_agents": LinkKind.HANDOFF,
    "can_handoff_to": LinkKind.HANDOFF,
    "managed_agents": LinkKind.TOOL,
    "agents": LinkKind.TOOL,
    "members": LinkKind.TOOL,
    "team": LinkKind.TOOL,
    "input_guardrails": LinkKind.GUARDRAIL,
    "output_guardrails": LinkKind.GUARDRAIL,
}


def links_of(resolver: Resolver, calls: list[Term]) -> list[FoundLink]:
    """Return the links in the options of the calls that define an agent."""
    links: list[FoundLink] = []
    for call in calls:
        assert isinstance(call.expr, CallExpression)
        is_supervisor = last_name(call.expr.callee) in ("create_supervisor", "createSupervisor")
        by_option = (
            dict.fromkeys(("0", "agents"), LinkKind.HANDOFF) if is_supervisor else LINK_OPTIONS
        )
        for name, kind in by_option.items():
            links += links_to(resolver, option(resolver, call, name), kind)
    return links


def links_to(resolver: Resolver, values: list[Value], kind: LinkKind) -> Iterator[FoundLink]:
    """Yield a link for each agent in one option's values."""
    for value in list(items_in(resolver, values)):
        match value:
            case _ if kind is LinkKind.GUARDRAIL:
                for function in _functions_of(resolver, value):
                    yield from (FoundLink(kind, each) for each in agents_run_by(resolver, function))
            case Foreign(made_by=Term(expr=CallExpression(callee=callee)) as call) if last_name(
                callee
            ) in ("handoff", "realtime_handoff"):
                yield from _handoffs(resolver, call)
            case _:
                named = [AgentReference(name=name) for name in resolver.strings([value])]
                yield from (FoundLink(kind, each) for each in named or agents_in(resolver, [value]))


def _functions_of(resolver: Resolver, guardrail: Value) -> list[Function]:
    """A guardrail is a function, or an object that is given one."""
    held = [guardrail]
    if isinstance(guardrail, Foreign) and guardrail.made_by:
        held = options(resolver, guardrail.made_by, ("0", "guardrail_function"))
    return [
        each.expr for each in held if isinstance(each, Term) and isinstance(each.expr, Function)
    ]


def _handoffs(resolver: Resolver, call: Term) -> Iterator[FoundLink]:
    """Of handoff(agent, …), which may give its tool another name and description."""

    def given(name: str) -> list[Value]:
        return options(resolver, call, (name, f"1.{name}"))

    tool = next(iter(resolver.strings(given("tool_name_override"))), None)
    texts = given("tool_description_override")
    sites = tuple(description_sites(resolver, texts, SlotRole(SlotKind.TOOL_DESCRIPTION)))
    for agent in agents_in(resolver, resolver.argument(call, "agent", 0)):
        yield FoundLink(LinkKind.HANDOFF, agent, None, tool, bool(texts), sites)


def in_sequence(parts: Sequence[AgentReference | str]) -> Iterator[FoundLink]:
    """Yield the links by which a team runs these parts one after the other."""
    yield from (FoundLink(LinkKind.RUNS, first) for first in parts[:1])
    yield from (FoundLink(LinkKind.NEXT, after, each) for each, after in pairwise(parts))
