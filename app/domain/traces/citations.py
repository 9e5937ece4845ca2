"""Keeps the traces that a record rests on from being deleted."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import Record
from app.domain.traces import rows
from app.domain.traces.budget import lock_evidence
from app.domain.traces.models import Citation, PeriodCitation, Trace


def cite(session: Session, project_id: UUID, record: Record, trace_ids: Iterable[str]) -> set[str]:
    """Returns the ids of those that exist. Citing again changes nothing."""
    session.flush()  # A new record gets its id here.
    lock_evidence(session, project_id)
    keys = rows.trace_keys(session, project_id, set(trace_ids))
    cited_by = {"record_id": record.id, "record_kind": record.__tablename__}
    if keys:
        citations = [{"trace_key": key, **cited_by} for key in keys.values()]
        session.execute(insert(Citation).on_conflict_do_nothing(), citations)
    return set(keys)


def release(session: Session, record: Record) -> None:
    for table in (Citation, PeriodCitation):
        session.execute(delete(table).where(table.record_id == record.id))


def is_cited(session: Session, project_id: UUID, before: datetime) -> ColumnElement[bool]:
    """For a query on the project's traces from before that time."""
    periods = select(PeriodCitation).filter_by(project_id=project_id)
    conditions: list[ColumnElement[bool]] = [exists().where(Citation.trace_key == Trace.key)]
    for cited in session.scalars(periods.where(PeriodCitation.since < before)):
        selector = cited.selector
        within = (Trace.dated_at >= cited.since) & (Trace.dated_at < (cited.until or before))
        there = selector.column("environment") == cited.environment
        # A trace without a service or an environment is not cited, rather than unknown.
        conditions.append(func.coalesce(within & there & selector.condition(), False))
    return or_(*conditions)
