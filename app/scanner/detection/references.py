"""Which agents a value stands for, and which agents a function runs."""

import re
from collections.abc import Iterator

from app.scanner.detection.recognition import known_names
from app.scanner.found import AgentReference, Position
from app.scanner.resolution.callers import called_functions
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Foreign, Instance, Term, Value
from app.syntax import (
    UNKNOWN,
    CallExpression,
    Function,
    Items,
    Joined,
    MappingLiteral,
    This,
    last_name,
)

_RUNS_AGENT = re.compile(
    r"a?(run|invoke|stream|kickoff|generate|iter)(_?(sync|async|stream(ed)?|for_each|VNext))?"
)
_DEEPEST = 3


def items_in(resolver: Resolver, values: list[Value], depth: int = _DEEPEST) -> Iterator[Value]:
    """Yield the values, with each list or table replaced by its items."""
    # What is assigned to an object's attributes also reads as a table.
    has_objects = any(isinstance(value, Foreign | Instance) for value in values)
    for value in values if depth else []:
        match value:
            case Term(expr=Items(items=items) | Joined(parts=items), frame=frame):
                yield from items_in(resolver, resolver.each(items, frame), depth - 1)
            case Term(expr=MappingLiteral(entries=entries), frame=frame):
                held = [] if has_objects else resolver.each(entries.values(), frame)
                yield from items_in(resolver, held, depth - 1)
            case _:
                yield value


def agents_in(resolver: Resolver, values: list[Value]) -> list[AgentReference]:
    """Return a reference for each value that may be an agent."""
    found = []
    for value in items_in(resolver, values):
        match value:
            case Foreign(made_by=Term(expr=CallExpression(callee=callee)) as made_by) if last_name(
                callee
            ) in ("getAgent", "getAgentById"):
                names = resolver.strings(resolver.argument(made_by, "name", 0))
                found += [AgentReference(name=name) for name in names]
            case Foreign(made_by=made_by, origin=CallExpression() as origin):
                found.append(AgentReference((*_calls_to(made_by), position_of(origin))))
            case Instance(of=of, made_by=made_by):
                constructor = resolver.constructor(of)
                own = [call for call in constructor.calls if call.is_super] if constructor else []
                found.append(AgentReference((*_calls_to(made_by), *map(position_of, own))))
    return found


def _calls_to(made_by: Term | None) -> Iterator[Position]:
    """An agent that a factory made is defined by the call of that factory."""
    while made_by and isinstance(made_by.expr, CallExpression):
        yield position_of(made_by.expr)
        made_by = made_by.frame.call if made_by.frame else None


def position_of(call: CallExpression) -> Position:
    """Return what tells a call from all others, also once its tree is dropped."""
    return call.path, call.position


def agents_run_by(resolver: Resolver, function: Function) -> list[AgentReference]:
    """Return the agents that a function and its helpers may run, in the order of the code."""
    return list(dict.fromkeys(_run_by(resolver, function, {function}, _DEEPEST)))


def _run_by(
    resolver: Resolver, function: Function, seen: set[Function], depth: int
) -> Iterator[AgentReference]:
    # By their ends, so that an argument comes before the call that takes it.
    for call in resolver.one_by_one(sorted(function.calls, key=position_of)):
        name = last_name(call.callee)
        # Most method calls are of a library's objects, and following them all is slow.
        is_near = call.receiver is UNKNOWN or isinstance(call.receiver, This)
        may_run = is_near or name in known_names() or _RUNS_AGENT.fullmatch(name)
        helpers = called_functions(resolver, call) if may_run else []
        # It may call a model, itself or through a wrapper.
        if helpers or name in known_names():
            yield AgentReference((position_of(call),), is_run=True)
        if _RUNS_AGENT.fullmatch(name) and not helpers:
            given = resolver.argument(Term(call), "starting_agent", 0) if name[:3] == "run" else []
            yield from agents_in(resolver, [*resolver.values(Term(call.receiver)), *given])
        for helper in helpers if depth > 1 else []:
            if helper not in seen:
                seen.add(helper)
                yield from _run_by(resolver, helper, seen, depth - 1)
