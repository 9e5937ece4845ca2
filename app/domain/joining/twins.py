"""Finds the agents without code that may be the same as one with code."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain.agents import Agent, agents_of


@dataclass(frozen=True)
class PossibleTwin:
    """An agent without code, and the agents with code that it may be, the likeliest first."""

    twin: Agent
    candidates: list[Agent]
    # The tools that it shares with the first of them.
    shared_tools: list[str]


def has_code(agent: Agent) -> bool:
    """Return whether a scan has found the agent, or a person has named its files."""
    return bool(agent.detected or agent.owned_paths)


def possible_twins(session: Session, project_id: UUID) -> list[PossibleTwin]:
    """Return the project's active agents that have traces and no code, if others have code."""
    agents = [agent for agent in agents_of(session, project_id) if agent.active]
    in_code = [agent for agent in agents if has_code(agent)]
    found = []
    for twin in agents:
        if in_code and twin.selector and not has_code(twin):
            ranked = sorted(in_code, key=lambda agent: _likeness(twin, agent), reverse=True)
            found.append(PossibleTwin(twin, ranked, _shared_tools(twin, ranked[0])))
    return found


def _shared_tools(twin: Agent, agent: Agent) -> list[str]:
    return [tool for tool in twin.tools if tool in agent.tools]


def _likeness(twin: Agent, agent: Agent) -> tuple[int, bool, bool, float]:
    names = SequenceMatcher(None, twin.name.casefold(), agent.name.casefold()).ratio()
    return len(_shared_tools(twin, agent)), agent.selector is None, agent.is_entry, names
