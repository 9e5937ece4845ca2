"""Proposes selectors, and adds the agents that only traces show. Only a person confirms one."""

from collections import Counter
from uuid import UUID

from app.domain.agents import Agent, AgentOrigin, is_same_name
from app.domain.issues.owners import Owners
from app.domain.issues.profiles import LONGEST_NAME, Profile
from app.domain.traces import Selector

# More would be names that hold an id.
_MOST_NEW_AGENTS = 20


def may_fill(agent: Agent, field: str) -> bool:
    return agent.active and field not in agent.edited


def propose_by_name(agents: list[Agent], profiles: list[Profile]) -> None:
    """By an agent span, also one that only ever takes over from another, or else by the root."""
    traces = [each.trace for each in profiles]
    by_span = Counter((trace.service, name, None) for trace in traces for name in trace.agents)
    by_root = Counter((trace.service, None, trace.name) for trace in traces if not trace.agents)
    seen = [conditions for conditions, _ in by_span.most_common() + by_root.most_common()]
    for agent in agents:
        if agent.selector is None and may_fill(agent, "selector"):
            namesakes = (
                each for each in seen if is_same_name(each[1] or each[2] or "", agent.name)
            )
            if found := next(namesakes, None):
                agent.selector = _selector(*found)


def place_the_rest(project_id: UUID, agents: list[Agent], profiles: list[Profile]) -> list[Agent]:
    """Finds an agent for the traces that no selector takes. Returns those that it had to add."""
    owners = Owners(agents)
    rooted = [each for each in profiles if each.trace.root_span_id]
    proposals = _proposals(agents, [each for each in rooted if not owners.all_of(each.trace)])
    new: list[Agent] = []
    for name, selector in proposals:
        known = [*agents, *new]
        current = [agent for agent in known if agent.present or agent.excluded]
        namesakes = [agent for agent in current if is_same_name(agent.name, name)]
        if any(_widen(agent, selector, profiles) for agent in namesakes):
            continue
        # One agent in the code and one in the traces are probably the same, whatever their names.
        only = current if len(current) == len(proposals) == 1 and current[0].active else []
        if heirs := [agent for agent in namesakes or only if agent.selector is None]:
            if may_fill(heirs[0], "selector"):
                heirs[0].selector = selector
        elif len(new) < _MOST_NEW_AGENTS and all(_is_elsewhere(a, selector) for a in namesakes):
            names = (name, f"{name} ({selector.service or 'traces'})")
            if free := [each for each in names if all(each != agent.name for agent in known)]:
                new.append(_from_traces(project_id, free[0], selector))
    return new


def _widen(namesake: Agent, selector: Selector, profiles: list[Profile]) -> bool:
    """Lets a proposed selector also take its agent's traces that lack the service or agent name."""
    old = namesake.selector
    if not old or namesake.selector_confirmed or not may_fill(namesake, "selector"):
        return False
    shared = {key: value for key, value in old.given.items() if key in selector.given}
    if not shared or any(selector.given[key] != value for key, value in shared.items()):
        return False
    wider, parts = Selector(**shared), (old, selector)
    taken = [each.trace for each in profiles if wider.matches(each.trace)]
    if not all(any(part.matches(trace) for part in parts) for trace in taken):
        return False
    namesake.selector = wider
    return True


def _proposals(agents: list[Agent], unowned: list[Profile]) -> list[tuple[str, Selector]]:
    """A name and a selector for each agent that these traces show, the busiest first."""
    taken = {agent.selector.service for agent in agents if agent.selector}
    taken |= {each.trace.service for each in unowned if each.lead}
    seen: Counter[tuple[str | None, str | None, str | None]] = Counter()
    for each in unowned:
        service = each.trace.service
        if each.lead:
            seen[service, each.lead, None] += 1
        elif service and service not in taken and not service.startswith("unknown_service"):
            seen[service, None, None] += 1
        # Beside named agents, a trace without a model call is other traffic, such as a probe.
        elif each.trace.name and (each.models or not service or service not in taken):
            seen[service, None, each.trace.name] += 1
    return [
        (str(agent or name or service)[:LONGEST_NAME], _selector(service, agent, name))
        for (service, agent, name), _ in seen.most_common()
    ]


def _is_elsewhere(namesake: Agent, selector: Selector) -> bool:
    """If not, its selector leaves these traces out on purpose."""
    service = namesake.effective_selector.service
    return service is not None and service != selector.service


def _from_traces(project_id: UUID, name: str, selector: Selector) -> Agent:
    # Columns take their defaults only when the row is written.
    blank = {"present": True, "excluded": False, "tools": [], "edited": []}
    return Agent(
        project_id=project_id, name=name, selector=selector, origin=AgentOrigin.TRACES, **blank
    )


def _selector(service: str | None, agent: str | None, name: str | None) -> Selector:
    return Selector(service=service or None, agent=agent or None, name=name or None)
