"""Moves all that Ratchet knows of an agent without code to the agent with code that it is."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, cast, delete, exists, func, select, tuple_, update
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session

from app.core.database import Base, allow_long_pauses
from app.core.errors import Conflict, InvalidInput
from app.core.locks import Lock, hold
from app.domain.agents import Agent
from app.domain.approvals import AGENT_LABEL, Proposal
from app.domain.datasets import Dataset
from app.domain.issues import Issue, Occurrence, Review
from app.domain.joining.twins import has_code
from app.domain.memory import MemoryEntry
from app.domain.production import Measurement
from app.domain.projects import Project
from app.domain.prompts import PromptVersion, RegisteredAgent, lock_prompt, registered_agent
from app.domain.rubrics import Rubric
from app.domain.tasks import ASSESS, GOING, Task
from app.domain.traces import Citation, Selector, Trace, lock_evidence

_UNSYNCED = {"synchronize_session": False}
_TRIAGE = ("state", "triaged_by", "triaged_at", "triage_note")


def join_agents(session: Session, agent: Agent, twin: Agent) -> None:
    """Make `twin` part of `agent`, with its traces, issues, monitors, prompts and history.

    The twin's row stays, so that its id and its slug lead to the agent.
    """
    allow_long_pauses(session)
    hold(session, Lock.NAMING)
    Project.get(session, agent.project_id, lock=True)
    lock_evidence(session, agent.project_id)
    for each in (agent, twin):
        session.refresh(each)
    _require_joinable(session, agent, twin)
    _join_registry(session, registered_agent(session, agent.id), registered_agent(session, twin.id))
    _join_issues(session, agent, twin)
    _make_room(session, agent, twin)
    _repoint(session, "agent_id", twin.id, agent.id, but=(RegisteredAgent.__tablename__,))
    _repoint_json(session, "agent_id", twin.id, agent.id)
    _join_settings(agent, twin)
    # Its name is free again, as for an agent that a later scan finds.
    twin.name = f"{twin.name} (joined {twin.id.hex[:8]})"
    twin.joined_id, twin.present, twin.excluded, twin.selector = agent.id, False, False, None
    session.flush()


def _require_joinable(session: Session, agent: Agent, twin: Agent) -> None:
    if twin.joined_id:
        raise Conflict("That agent has been joined to another already.")
    if twin.project_id != agent.project_id or twin is agent:
        raise InvalidInput("Only two different agents of one project can be joined.")
    if has_code(twin) or not has_code(agent):
        raise InvalidInput(
            "Only an agent without code can be joined, and only to one that has code."
        )
    is_assessing = (Task.kind == ASSESS.kind) & (
        Task.input["project_id"].as_string() == str(agent.project_id)
    )
    its = (Task.agent_id == str(twin.id)) | is_assessing
    if session.scalar(select(exists().where(Task.state.in_(GOING), its))):
        raise Conflict(f"A task is working on {twin.name}. Join them once that has ended.")


def _join_settings(agent: Agent, twin: Agent) -> None:
    if twin.selector:
        agent.selector = _either(agent.selector, twin.selector)
        agent.selector_confirmed = True
        agent.edited = sorted({*agent.edited, "selector"})
    if "tools" not in agent.edited:
        agent.tools = list(dict.fromkeys([*agent.tools, *twin.tools]))
    agent.model = agent.model or twin.model
    agent.memory_store = agent.memory_store or twin.memory_store
    agent.granted = agent.unrevoked([*agent.granted, *twin.granted])


def _either(own: Selector | None, other: Selector) -> Selector:
    """Return the selector that takes the traces of both."""
    if own is None:
        return other
    parts: list[Selector] = []
    for each in (*own.alternatives, *other.alternatives):
        part = Selector(each.service, each.name, each.agent, each.attributes)
        if not any(_covers(known, part) for known in parts):
            parts = [*(known for known in parts if not _covers(part, known)), part]
    return replace(
        parts[0],
        also=parts[1:],
        environment_attribute=own.environment_attribute or other.environment_attribute,
        release_attribute=own.release_attribute or other.release_attribute,
        revision_attribute=own.revision_attribute or other.revision_attribute,
    )


def _covers(wide: Selector, narrow: Selector) -> bool:
    names = ("service", "name", "agent")
    is_alike = all(getattr(wide, name) in (None, getattr(narrow, name)) for name in names)
    return is_alike and wide.attributes.items() <= narrow.attributes.items()


def _join_registry(session: Session, own: RegisteredAgent, other: RegisteredAgent) -> None:
    """Give the agent the twin's events. Where only the twin is in use, it gets its slug too."""
    for each in (own, other):
        lock_prompt(session, each)
    has_prompts = (
        any(
            session.scalar(select(exists().where(table.agent_id == each.agent_id)))
            for table in (PromptVersion, Proposal)
        )
        for each in (own, other)
    )
    if all(has_prompts):
        raise Conflict(
            f"Both {own.slug} and {other.slug} fetch a prompt of their own from Ratchet, so "
            "joining them would change what one of them gets."
        )
    if other.joined_at and not own.joined_at:
        names = (own.slug, own.stem), (other.slug, other.stem)
        # Slugs must be unique after each statement.
        own.slug = str(own.agent_id)
        session.flush()
        other.slug, other.stem = names[0]
        session.flush()
        own.slug, own.stem = names[1]
    own.joined_at, other.joined_at = own.joined_at or other.joined_at, None
    named = Trace.labels[AGENT_LABEL].astext == other.slug
    renamed = Trace.labels.concat(func.jsonb_build_object(AGENT_LABEL, own.slug))
    events = update(Trace).where(Trace.project_id == own.agent.project_id, named)
    session.execute(events.values(labels=renamed))


def _join_issues(session: Session, agent: Agent, twin: Agent) -> None:
    """Fold each of the twin's issues into the agent's issue of the same fault, if it has one."""
    issues = session.scalars(select(Issue).where(Issue.agent_id.in_([agent.id, twin.id]))).all()
    own = {(each.kind, each.signature): each for each in issues if each.agent_id == agent.id}
    for other in issues:
        kept = own.get((other.kind, other.signature))
        if kept is None or kept is other:
            continue
        if other.triaged_at and not (kept.triaged_at and kept.triaged_at > other.triaged_at):
            for name in _TRIAGE:
                setattr(kept, name, getattr(other, name))
        kept.diagnosis = kept.diagnosis or other.diagnosis
        kept.review_rule = kept.review_rule or other.review_rule
        # It was counted among other traces. The next assessment counts again.
        kept.size = None
        _drop_repeats(session, Occurrence.issue_id, other.id, kept.id, Occurrence.trace_id)
        _drop_repeats(
            session, Review.issue_id, other.id, kept.id, Review.trace_key, Review.reviewer
        )
        _drop_repeats(session, Citation.record_id, other.id, kept.id, Citation.trace_key)
        session.execute(update(Citation).filter_by(record_id=other.id).values(record_id=kept.id))
        _repoint(session, "issue_id", other.id, kept.id)
        _repoint_json(session, "issue_id", other.id, kept.id)
        session.delete(other)
    session.flush()


def _drop_repeats(session: Session, owner: Any, old: UUID, new: UUID, *key: Any) -> None:
    """Delete the old owner's rows that the new one has too."""
    known = select(*key).where(owner == new).correlate(None)
    session.execute(delete(owner.class_).where(owner == old, tuple_(*key).in_(known)))


def _make_room(session: Session, agent: Agent, twin: Agent) -> None:
    """Renumber the twin's rubrics, and rename its notes, where the agent has the same keys."""
    rubrics = select(Rubric).order_by(Rubric.version)
    earlier = len(session.scalars(rubrics.filter_by(agent_id=agent.id)).all())
    for rubric in session.scalars(rubrics.filter_by(agent_id=twin.id)).all():
        rubric.agent_id, rubric.version = agent.id, rubric.version + earlier
    _drop_repeats(
        session, MemoryEntry.agent_id, twin.id, agent.id, MemoryEntry.key, MemoryEntry.text
    )
    taken = select(MemoryEntry.key).filter_by(agent_id=agent.id).correlate(None)
    clashing = update(MemoryEntry).filter_by(agent_id=twin.id).where(MemoryEntry.key.in_(taken))
    session.execute(clashing.values(key=MemoryEntry.key + f" ({twin.name})"))


def _repoint(session: Session, name: str, old: UUID, new: UUID, but: tuple[str, ...] = ()) -> None:
    """Change an id in every table that has a column of this name, so that none is forgotten."""
    session.flush()
    for table in Base.metadata.tables.values():
        if name in table.c and table.name not in but and table.c[name].computed is None:
            session.execute(update(table).where(table.c[name] == old).values({name: new}))


def _repoint_json(session: Session, name: str, old: UUID, new: UUID) -> None:
    """Change an id in the JSON columns that name agents or issues."""
    for column in (Task.input, Dataset.draw, Measurement.definition):
        stored = cast(column, JSONB)
        changed = cast(stored.concat(func.jsonb_build_object(name, str(new))), JSON)
        naming = update(column.class_).where(stored[name].astext == str(old))
        session.execute(naming.values({column: changed}), execution_options=_UNSYNCED)
