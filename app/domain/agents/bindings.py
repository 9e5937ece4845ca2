"""A binding is what a scan detected, overlaid by what a person has set."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.database import Json
from app.core.errors import Conflict
from app.domain.agents.models import Agent, AgentOrigin
from app.domain.projects import Project
from app.slots import split_address

_NOTHING_DETECTED: Json = {"model": None, "tools": [], "prompts": [], "tool_paths": []}


def add_agent(session: Session, project_id: UUID, binding: Json) -> Agent:
    agent = Agent(project_id=project_id, origin=AgentOrigin.HAND, edited=[], tools=[], prompts=[])
    edit_agent(session, agent, binding)
    session.add(agent)
    session.flush()
    return agent


def edit_agent(session: Session, agent: Agent, changes: Json, reset: Collection[str] = ()) -> None:
    """The fields in `reset` go back to what was detected."""
    # The lock that a scan takes, so that neither overwrites the other.
    Project.get(session, agent.project_id, lock=True)
    if agent.id:
        session.refresh(agent)
    detected = agent.detected or _NOTHING_DETECTED
    values: Json = {name: detected.get(name) for name in reset} | changes
    if "name" in values:
        values["name"] = values["name"] or detected.get("marks", {}).get("name", agent.name)
        _require_free_name(session, agent, values["name"])
    if "prompts" in changes:
        lines = {prompt["slot"]: prompt["line"] for prompt in agent.prompts}
        values["prompts"] = [
            prompt_entry(slot, lines.get(slot)) for slot in dict.fromkeys(changes["prompts"])
        ]
    if "selector" in values:
        agent.selector_confirmed = values["selector"] is not None
    for name, value in values.items():
        setattr(agent, name, value)
    agent.edited = sorted(set(agent.edited).difference(reset).union(changes))
    _derive_owned_paths(agent)


def apply_detected(agent: Agent, detected: Json) -> None:
    """A model or tools that were learnt from traces stay, since the code may not name them."""
    before, agent.detected = agent.detected or _NOTHING_DETECTED, detected
    learnt_tools = [tool for tool in agent.tools if tool not in before["tools"]]
    values: dict[str, Any] = {
        "model": detected["model"] or (agent.model if agent.model != before["model"] else None),
        "tools": list(dict.fromkeys(detected["tools"] + learnt_tools)),
        "prompts": detected["prompts"],
    }
    for name in values.keys() - agent.edited:
        setattr(agent, name, values[name])
    _derive_owned_paths(agent)


def prompt_entry(slot: str, line: int | None = None) -> Json:
    return {"path": split_address(slot)[0], "line": line, "slot": slot}


def _derive_owned_paths(agent: Agent) -> None:
    if "owned_paths" not in agent.edited:
        tool_paths = (agent.detected or _NOTHING_DETECTED)["tool_paths"]
        declared = (agent.config or {}).get("owns", [])
        paths = {agent.path, *agent.prompt_paths, *tool_paths, *declared} - {CONFIG_FILE}
        agent.owned_paths = sorted(filter(None, paths))


def _require_free_name(session: Session, agent: Agent, name: str) -> None:
    other = session.scalar(
        select(Agent).where(Agent.project_id == agent.project_id, Agent.name == name)
    )
    if other and other is not agent:
        state = "" if other.active else ", which is excluded or no longer in the code"
        raise Conflict(
            f"The project already has an agent named {name} ({other.id}){state}. Edit that one, or "
            "choose another name."
        )
