"""Deletes old evidence, when a user asks for that."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, func, or_, select
from sqlalchemy.orm import Session

from app.domain.traces import citations
from app.domain.traces.budget import lock_evidence, spend
from app.domain.traces.gaps import record_gap
from app.domain.traces.models import GapReason, ScoreRow, SpanRow, Trace
from app.domain.traces.storing import SCORE_BYTES


@dataclass(frozen=True)
class Deletion:
    traces: int
    spans: int
    freed_bytes: int
    spared: int
    dry_run: bool


def delete_before(session: Session, project_id: UUID, before: datetime, dry_run: bool) -> Deletion:
    """Spares cited traces. Scores go with their trace or, if it never came, by their own age."""
    budget = lock_evidence(session, project_id)
    is_old = (Trace.project_id == project_id) & (Trace.dated_at < before)
    is_cited = citations.is_cited(session, project_id, before)
    goes = is_old & ~is_cited
    its_trace = exists().where(Trace.project_id == project_id, Trace.trace_id == ScoreRow.trace_id)
    score_goes = (ScoreRow.project_id == project_id) & or_(
        its_trace.where(goes), ~its_trace & (ScoreRow.received_at < before)
    )
    totals = select(
        func.count(),
        func.sum(Trace.span_count),
        func.sum(Trace.size_bytes),
        func.min(Trace.dated_at),
        func.max(Trace.dated_at),
    )
    traces, spans, span_bytes, first, last = session.execute(totals.where(goes)).one()
    scores = session.scalar(select(func.count()).select_from(ScoreRow).where(score_goes)) or 0
    spared = session.scalar(select(func.count()).select_from(Trace).where(is_old, is_cited)) or 0
    freed = int(span_bytes or 0) + scores * SCORE_BYTES
    if not dry_run:
        connection = session.connection()
        connection.execute(delete(ScoreRow).where(score_goes))
        connection.execute(
            delete(SpanRow).where(SpanRow.trace_key.in_(select(Trace.key).where(goes)))
        )
        connection.execute(delete(Trace).where(goes))
        spend(session, budget, -freed)
        if traces:
            # What is left of that period is no fair sample of it.
            record_gap(session, project_id, GapReason.DELETED, first, last)
    return Deletion(traces, spans or 0, freed, spared, dry_run)
