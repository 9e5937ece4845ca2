"""Which traces an assessment reads."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, and_, case, func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.traces import ROOT_DUE_AFTER, Trace


@dataclass(frozen=True)
class Wanted:
    project_id: UUID
    since: datetime
    until: datetime | None
    limit: int
    agent_id: UUID | None = None
    environment: str | None = None
    # These are read whatever their time, state, agent and environment.
    trace_ids: list[str] | None = None


@dataclass(frozen=True)
class Chosen:
    trace_ids: list[str]
    notes: list[str] = field(default_factory=list)


def choose_traces(session: Session, wanted: Wanted) -> Chosen:
    """The newest first."""
    if wanted.trace_ids:
        return Chosen(list(dict.fromkeys(wanted.trace_ids)))
    if wanted.agent_id and not (agent := Agent.get(session, wanted.agent_id)).selector:
        return Chosen([], [f"No trace names {agent.name}. Give it a selector."])
    fitting = _conditions(session, wanted)
    in_window = [*fitting, Trace.dated_at >= wanted.since]
    if wanted.until:
        in_window.append(Trace.dated_at < wanted.until)
    overdue = Trace.dated_at < clock.now() - ROOT_DUE_AFTER
    finished = ~Trace.running & (Trace.root_span_id.is_not(None) | overdue)
    newest = select(Trace.trace_id).order_by(Trace.dated_at.desc(), Trace.key.desc())
    trace_ids = list(session.scalars(newest.where(*in_window, finished).limit(wanted.limit)))
    counts = select(func.count().filter(finished), func.count().filter(~finished))
    available, unfinished = session.execute(counts.where(*in_window)).one()
    notes = []
    if available > len(trace_ids):
        notes.append(f"The limit took the newest {len(trace_ids):,} of {available:,} traces.")
    if unfinished:
        notes.append(f"Left out {counted(unfinished, 'trace')} that may still be running.")
    if not available and not unfinished:
        notes.append(_why_none(session, wanted, fitting))
    return Chosen(trace_ids, notes)


def _conditions(session: Session, wanted: Wanted) -> list[ColumnElement[bool]]:
    agents = select(Agent).where(Agent.project_id == wanted.project_id, Agent.selector.is_not(None))
    if wanted.agent_id:
        agents = agents.where(Agent.id == wanted.agent_id)
    selectors = [agent.effective_selector for agent in session.scalars(agents)]
    conditions = [Trace.project_id == wanted.project_id]
    if wanted.agent_id:
        conditions += [selector.condition() for selector in selectors]
    if wanted.environment:
        own = [
            (selector.condition(), selector.column("environment"))
            for selector in selectors
            if selector.environment_attribute
        ]
        environment = case(*own, else_=Trace.environment) if own else Trace.environment
        conditions.append(environment == wanted.environment)
    return conditions


def _why_none(session: Session, wanted: Wanted, fitting: list[ColumnElement[bool]]) -> str:
    span = select(func.min(Trace.dated_at), func.max(Trace.dated_at)).where(and_(*fitting))
    first, last = session.execute(span).one()
    if first:
        return (
            f"No trace lies in the window. The stored ones run from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}: set `since` to read them."
        )
    if wanted.agent_id or wanted.environment:
        return "No stored trace is of that agent and environment."
    return "The project has no traces yet. `ratchet status` shows how to send them."
