"""Keeps events that were sent as logs until their spans arrive."""

from collections.abc import Iterable
from uuid import UUID

import orjson
from sqlalchemy import delete, exists, select, tuple_
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.traces.models import WaitingLogs
from app.domain.traces.packing import ROW_OVERHEAD
from app.integrations.trace_formats import SpanEvent

# A trace's id and a span's.
SpanAddress = tuple[str, str]
_ADDRESSES_A_QUERY = 1000


def has_waiting_logs(session: Session, project_id: UUID) -> bool:
    """Return whether any of a project's logs wait for their span."""
    return bool(session.scalar(select(exists().where(WaitingLogs.project_id == project_id))))


def take_waiting_logs(
    session: Session, project_id: UUID, addresses: Iterable[SpanAddress]
) -> tuple[dict[SpanAddress, list[SpanEvent]], int]:
    """Remove the events that wait for these spans, and return them with the bytes they took."""
    wanted, found, size = list(addresses), {}, 0
    address = WaitingLogs.trace_id, WaitingLogs.span_id
    for start in range(0, len(wanted), _ADDRESSES_A_QUERY):
        among = tuple_(*address).in_(wanted[start : start + _ADDRESSES_A_QUERY])
        taken = delete(WaitingLogs).where(WaitingLogs.project_id == project_id, among)
        returned = taken.returning(*address, WaitingLogs.events, WaitingLogs.size_bytes)
        for trace_id, span_id, events, size_bytes in session.connection().execute(returned):
            found[trace_id, span_id] = SpanEvent.all_from_json(events["events"])
            size += size_bytes
    return found, size


def keep_waiting_logs(
    session: Session, project_id: UUID, events: dict[SpanAddress, list[dict[str, object]]]
) -> int:
    """Store events whose spans have not arrived, and return the bytes that they take."""
    rows = [
        WaitingLogs(
            project_id=project_id,
            trace_id=trace_id,
            span_id=span_id,
            events={"events": own},
            size_bytes=len(orjson.dumps(own)) + ROW_OVERHEAD,
            received_at=clock.now(),
        )
        for (trace_id, span_id), own in events.items()
    ]
    session.add_all(rows)
    session.flush()
    for row in rows:
        # They are deleted past the ORM, and may then be stored again in this session.
        session.expunge(row)
    return sum(row.size_bytes for row in rows)
