"""Fills agents' bindings from their traces, and adds the agents that only traces show.

What a person set or excluded stays as it is, and only a person confirms a selector.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, cast
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain.agents import Agent, AgentOrigin, agents_of, is_same_name
from app.domain.issues.runs import Run
from app.domain.issues.selection import TraceOwners
from app.domain.projects import Project
from app.domain.traces import Selector, Trace, tool_name
from schemas.task_results import FilledBinding, FilledFields

_LONGEST_NAME = 200
# Some frameworks make one up for an unnamed agent, anew at each start.
_RANDOM_ID = re.compile(r"(?i)[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}")
_MOST_TOOLS = 200
# More would be names that hold an id.
_MOST_NEW_AGENTS = 20


@dataclass(frozen=True)
class _TraceProfile:
    """What one trace shows of its agents. Each model and tool comes with the agent that used it."""

    trace: Trace
    lead: str | None
    models: Counter[tuple[str | None, str]]
    tools: set[tuple[str | None, str]]

    @classmethod
    def of(cls, run: Run) -> Self:
        calls = [(run.agent_of(span), span.model) for span in run.model_calls]
        models = Counter((agent, model[:_LONGEST_NAME]) for agent, model in calls if model)
        tools = {(run.agent_of(span), tool_name(span)[:_LONGEST_NAME]) for span in run.tool_calls}
        lead = None if _RANDOM_ID.search(run.lead_agent or "") else run.lead_agent
        return cls(run.trace, lead, models, tools)


def fill_bindings(session: Session, project_id: UUID, runs: Iterable[Run]) -> list[FilledBinding]:
    """Fill in selectors, models and tools from these runs, and return what changed."""
    # Before the session is first used, since reading the runs takes long.
    profiles = [_TraceProfile.of(run) for run in runs]
    Project.get(session, project_id, lock=True)
    agents = agents_of(session, project_id)
    before = {agent.id: _binding(agent) for agent in agents}
    _propose_by_name(agents, profiles)
    agents += _assign_unowned(project_id, agents, profiles)
    agents += _other_actors(project_id, agents, profiles)
    session.add_all(agents)
    session.flush()
    _fill_models_and_tools(agents, profiles)
    changes = []
    for agent in agents:
        old = before.get(agent.id, FilledFields())
        if changed := {key: new for key, new in _binding(agent).items() if new != old.get(key)}:
            filled = cast(FilledFields, changed)
            changes.append(FilledBinding(agent.id, agent.name, agent.id not in before, filled))
    return changes


def _binding(agent: Agent) -> FilledFields:
    binding = FilledFields()
    if agent.selector:
        binding["selector"] = agent.selector.given
    if agent.model is not None:
        binding["model"] = agent.model
    if agent.tools:
        binding["tools"] = agent.tools
    return binding


def _fill_models_and_tools(agents: list[Agent], profiles: list[_TraceProfile]) -> None:
    owners = TraceOwners(agents)
    models: dict[Agent | None, Counter[str]] = defaultdict(Counter)
    tools: dict[Agent | None, set[str]] = defaultdict(set)
    for each in profiles:
        for (acting, model), calls in each.models.items():
            models[owners.of(each.trace, acting)][model] += calls
        for acting, tool in each.tools:
            tools[owners.of(each.trace, acting)].add(tool)
    for agent in agents:
        if models[agent] and agent.model is None and _may_fill(agent, "model"):
            agent.model = models[agent].most_common(1)[0][0]
        added = sorted(tools[agent] - set(agent.tools))[: max(_MOST_TOOLS - len(agent.tools), 0)]
        if added and _may_fill(agent, "tools"):
            agent.tools = [*agent.tools, *added]


def _may_fill(agent: Agent, field: str) -> bool:
    return agent.active and field not in agent.edited


def _propose_by_name(agents: list[Agent], profiles: list[_TraceProfile]) -> None:
    """Give each agent without a selector one for the agent span or root that has its name."""
    traces = [each.trace for each in profiles]
    by_span = Counter((trace.service, name, None) for trace in traces for name in trace.agents)
    by_root = Counter((trace.service, None, trace.name) for trace in traces if not trace.agents)
    seen = [conditions for conditions, _ in by_span.most_common() + by_root.most_common()]
    for agent in agents:
        if agent.selector is None and _may_fill(agent, "selector"):
            namesakes = (
                each for each in seen if is_same_name(each[1] or each[2] or "", agent.name)
            )
            if found := next(namesakes, None):
                agent.selector = _selector(*found)


def _assign_unowned(
    project_id: UUID, agents: list[Agent], profiles: list[_TraceProfile]
) -> list[Agent]:
    """Find an agent for the traces that no selector takes, and return the agents to add."""
    owners = TraceOwners(agents)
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
        if unbound := [agent for agent in namesakes or only if agent.selector is None]:
            if _may_fill(unbound[0], "selector"):
                unbound[0].selector = selector
        elif len(new) < _MOST_NEW_AGENTS and all(_is_elsewhere(a, selector) for a in namesakes):
            names = (name, f"{name} ({selector.service or 'traces'})")
            if free := [each for each in names if all(each != agent.name for agent in known)]:
                new.append(_from_traces(project_id, free[0], selector))
    return new


def _other_actors(
    project_id: UUID, agents: list[Agent], profiles: list[_TraceProfile]
) -> list[Agent]:
    """Return an agent for each that calls tools within the traces of another, and has none yet.

    Otherwise its tools and their failures would be put to that other agent.
    """
    owners = TraceOwners(agents)
    seen: Counter[tuple[str | None, str]] = Counter()
    for each in profiles:
        for acting in {acting for acting, _ in each.tools}:
            owner = owners.of(each.trace, acting)
            is_another = owner and owner.effective_selector.agent not in (None, acting)
            if acting and is_another and not _RANDOM_ID.search(acting):
                seen[each.trace.service, acting] += 1
    new: list[Agent] = []
    for (service, name), _ in seen.most_common(_MOST_NEW_AGENTS):
        if not any(is_same_name(agent.name, name[:_LONGEST_NAME]) for agent in [*agents, *new]):
            selector = _selector(service, name, None)
            new.append(_from_traces(project_id, name[:_LONGEST_NAME], selector))
    return new


def _widen(namesake: Agent, selector: Selector, profiles: list[_TraceProfile]) -> bool:
    """Widen an unconfirmed selector to its agent's traces that lack the service or agent name."""
    old = namesake.selector
    if not old or namesake.selector_confirmed or not _may_fill(namesake, "selector"):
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


def _proposals(agents: list[Agent], unowned: list[_TraceProfile]) -> list[tuple[str, Selector]]:
    """Return a name and a selector for each agent that these traces show, the busiest first."""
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
        (str(agent or name or service)[:_LONGEST_NAME], _selector(service, agent, name))
        for (service, agent, name), _ in seen.most_common()
    ]


def _is_elsewhere(namesake: Agent, selector: Selector) -> bool:
    """Return whether the agent of the same name belongs to another service."""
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
