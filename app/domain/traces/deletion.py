"""Deletes old traces, except those that a record cites."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import Record
from app.domain.traces import rows
from app.domain.traces.budget import lock_evidence, spend
from app.domain.traces.gaps import record_gap
from app.domain.traces.models import (
    Citation,
    GapReason,
    PeriodCitation,
    ScoreRow,
    SpanRow,
    Trace,
    WaitingLogs,
)
from app.domain.traces.storing import SCORE_BYTES


def cite(session: Session, project_id: UUID, record: Record, trace_ids: Iterable[str]) -> set[str]:
    """Keep these traces from deletion for a record, and return the ids of those that exist."""
    session.flush()  # A new record gets its id here.
    lock_evidence(session, project_id)
    keys = rows.trace_keys(session, project_id, set(trace_ids))
    cited_by = {"record_id": record.id, "record_kind": record.__tablename__}
    if keys:
        citations = [{"trace_key": key, **cited_by} for key in keys.values()]
        session.execute(insert(Citation).on_conflict_do_nothing(), citations)
    return set(keys)


def release(session: Session, record: Record) -> None:
    """Remove all citations of a record."""
    for table in (Citation, PeriodCitation):
        session.execute(delete(table).where(table.record_id == record.id))


def _is_cited(session: Session, project_id: UUID, before: datetime) -> ColumnElement[bool]:
    """Return the condition that a trace of the project from before that time is cited."""
    periods = select(PeriodCitation).filter_by(project_id=project_id)
    conditions: list[ColumnElement[bool]] = [exists().where(Citation.trace_key == Trace.key)]
    for cited in session.scalars(periods.where(PeriodCitation.since < before)):
        selector = cited.selector
        within = (Trace.dated_at >= cited.since) & (Trace.dated_at < (cited.until or before))
        there = selector.column("environment") == cited.environment
        # A trace without a service or an environment is not cited, rather than unknown.
        conditions.append(func.coalesce(within & there & selector.condition(), False))
    return or_(*conditions)


@dataclass(frozen=True)
class Deletion:
    """What a deletion removed, or would remove, and how many cited traces it spared."""

    traces: int
    spans: int
    freed_bytes: int
    spared: int
    dry_run: bool


def delete_before(session: Session, project_id: UUID, before: datetime, dry_run: bool) -> Deletion:
    """Delete the traces from before a time that no record cites.

    Scores and logs go with their trace or, if it never came, by their own age.
    """
    budget = lock_evidence(session, project_id)
    is_old = (Trace.project_id == project_id) & (Trace.dated_at < before)
    is_cited = _is_cited(session, project_id, before)
    is_deleted = is_old & ~is_cited
    its_trace = exists().where(Trace.project_id == project_id, Trace.trace_id == ScoreRow.trace_id)
    is_score_deleted = (ScoreRow.project_id == project_id) & or_(
        its_trace.where(is_deleted), ~its_trace & (ScoreRow.received_at < before)
    )
    totals = select(
        func.count(),
        func.sum(Trace.span_count),
        func.sum(Trace.size_bytes + func.coalesce(func.octet_length(Trace.signature), 0)),
        func.min(Trace.dated_at),
        func.max(Trace.dated_at),
    )
    traces, spans, span_bytes, first, last = session.execute(totals.where(is_deleted)).one()
    scores = session.scalar(select(func.count()).select_from(ScoreRow).where(is_score_deleted)) or 0
    spared = session.scalar(select(func.count()).select_from(Trace).where(is_old, is_cited)) or 0
    is_log_old = (WaitingLogs.project_id == project_id) & (WaitingLogs.received_at < before)
    log_bytes = session.scalar(select(func.sum(WaitingLogs.size_bytes)).where(is_log_old))
    freed = int(span_bytes or 0) + scores * SCORE_BYTES + int(log_bytes or 0)
    if not dry_run:
        connection = session.connection()
        connection.execute(delete(WaitingLogs).where(is_log_old))
        connection.execute(delete(ScoreRow).where(is_score_deleted))
        connection.execute(
            delete(SpanRow).where(SpanRow.trace_key.in_(select(Trace.key).where(is_deleted)))
        )
        connection.execute(delete(Trace).where(is_deleted))
        spend(session, budget, -freed)
        if traces:
            # What is left of that period is no fair sample of it.
            record_gap(session, project_id, GapReason.DELETED, first, last)
    return Deletion(traces, spans or 0, freed, spared, dry_run)
