"""Fills agents' bindings from their traces. What a person set or excluded stays as it is."""

from collections import Counter, defaultdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.agents import Agent, agents_of
from app.domain.issues.discovery import may_fill, place_the_rest, propose_by_name
from app.domain.issues.owners import Owners
from app.domain.issues.profiles import Profile
from app.domain.projects import Project

_MOST_TOOLS = 200


def fill_bindings(session: Session, project_id: UUID, profiles: list[Profile]) -> list[Json]:
    """Returns what changed, agent by agent."""
    Project.get(session, project_id, lock=True)
    agents = agents_of(session, project_id)
    before = {agent.id: _binding(agent) for agent in agents}
    propose_by_name(agents, profiles)
    agents += place_the_rest(project_id, agents, profiles)
    session.add_all(agents)
    session.flush()
    _fill_models_and_tools(agents, profiles)
    changes = []
    for agent in agents:
        old = before.get(agent.id, {})
        if filled := {key: new for key, new in _binding(agent).items() if new != old.get(key)}:
            who = {"agent_id": str(agent.id), "name": agent.name, "new": agent.id not in before}
            changes.append({**who, "filled": filled})
    return changes


def _binding(agent: Agent) -> Json:
    return {
        "selector": agent.selector and agent.selector.given,
        "model": agent.model,
        "tools": agent.tools or None,
    }


def _fill_models_and_tools(agents: list[Agent], profiles: list[Profile]) -> None:
    owners = Owners(agents)
    models: dict[Agent | None, Counter[str]] = defaultdict(Counter)
    tools: dict[Agent | None, set[str]] = defaultdict(set)
    for each in profiles:
        for (acting, model), calls in each.models.items():
            models[owners.of(each.trace, acting)][model] += calls
        for acting, tool in each.tools:
            tools[owners.of(each.trace, acting)].add(tool)
    for agent in agents:
        if models[agent] and agent.model is None and may_fill(agent, "model"):
            agent.model = models[agent].most_common(1)[0][0]
        added = sorted(tools[agent] - set(agent.tools))[: max(_MOST_TOOLS - len(agent.tools), 0)]
        if added and may_fill(agent, "tools"):
            agent.tools = [*agent.tools, *added]
