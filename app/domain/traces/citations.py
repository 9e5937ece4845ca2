"""Keeps the traces that a record rests on from being deleted."""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import Record
from app.domain.traces import rows
from app.domain.traces.budget import lock_evidence
from app.domain.traces.models import Citation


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
    session.execute(delete(Citation).where(Citation.record_id == record.id))
