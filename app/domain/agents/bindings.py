"""Changes an agent's binding: what a scan detected, overlaid by what a person has set."""

from collections.abc import Collection
from dataclasses import dataclass
from types import EllipsisType
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import Conflict
from app.domain.agents.matching import Marks
from app.domain.agents.models import Agent, AgentOrigin, BoundSlot, DetectedBinding
from app.domain.projects import Project
from app.domain.traces import Selector


@dataclass(frozen=True)
class BindingEdit:
    """The fields of a binding that a person sets. One that is left at `...` stays as it is."""

    name: str | EllipsisType = ...
    prompts: list[str] | EllipsisType = ...
    owned_paths: list[str] | EllipsisType = ...
    model: str | EllipsisType | None = ...
    tools: list[str] | EllipsisType = ...
    memory_store: str | EllipsisType | None = ...
    selector: Selector | EllipsisType | None = ...


def add_agent(session: Session, project_id: UUID, binding: BindingEdit) -> Agent:
    """Add an agent by hand."""
    agent = Agent(project_id=project_id, origin=AgentOrigin.HAND, edited=[], tools=[], prompts=[])
    edit_agent(session, agent, binding)
    session.add(agent)
    session.flush()
    return agent


def edit_agent(
    session: Session, agent: Agent, edit: BindingEdit, reset: Collection[str] = ()
) -> None:
    """Apply a person's edit. The fields in `reset` go back to what was detected."""
    # The lock that a scan takes, so that neither overwrites the other.
    Project.get(session, agent.project_id, lock=True)
    if agent.id:
        session.refresh(agent)
    detected = _detected(agent)
    changes = {name: value for name, value in vars(edit).items() if value is not ...}
    values: dict[str, Any] = {name: getattr(detected, name, None) for name in reset} | changes
    if "name" in values:
        values["name"] = values["name"] or detected.marks.name
        _require_free_name(session, agent, values["name"])
    if "prompts" in changes:
        known = {key: slot for slot in _known_slots(agent) for key in (slot.name, slot.slot)}
        listed = (known.get(slot) or BoundSlot.at(slot) for slot in changes["prompts"])
        values["prompts"] = list(dict.fromkeys(listed))
    if "selector" in values:
        agent.selector_confirmed = values["selector"] is not None
    for name, value in values.items():
        setattr(agent, name, value)
    agent.edited = sorted(set(agent.edited).difference(reset).union(changes))
    _derive_owned_paths(agent)


def apply_detected(agent: Agent, detected: DetectedBinding) -> None:
    """Update the fields that no person has set from a new scan.

    A model or tools that were learnt from traces stay, since the code may not name them.
    """
    before, agent.detected = _detected(agent), detected
    learnt_tools = [tool for tool in agent.tools if tool not in before.tools]
    values: dict[str, Any] = {
        "model": detected.model or (agent.model if agent.model != before.model else None),
        "tools": list(dict.fromkeys(detected.tools + learnt_tools)),
        "prompts": detected.prompts,
    }
    for name in values.keys() - agent.edited:
        setattr(agent, name, values[name])
    _derive_owned_paths(agent)


def _detected(agent: Agent) -> DetectedBinding:
    return agent.detected or DetectedBinding(Marks(agent.name, "", "", None))


def _known_slots(agent: Agent) -> list[BoundSlot]:
    """Return the slots that a scan found in an agent's system, and those that it has now."""
    bindings = [_detected(member) for member in reversed(agent.members)]
    return [
        *(slot for each in bindings for slot in (*each.descriptions, *each.prompts)),
        *agent.prompts,
    ]


def _derive_owned_paths(agent: Agent) -> None:
    if "owned_paths" not in agent.edited:
        tool_paths, declared = _detected(agent).tool_paths, agent.declared.owns
        slot_paths = [slot.path for slot in agent.own_slots]
        paths = {agent.path, *slot_paths, *tool_paths, *declared} - {CONFIG_FILE}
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
