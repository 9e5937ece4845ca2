"""Reads traces with their spans."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import NotFound
from app.core.text import shorten, storable
from app.domain.traces import rows
from app.domain.traces.models import Trace
from app.domain.traces.tree import in_order
from app.integrations.trace_formats import Span


def get_trace(session: Session, project_id: UUID, trace_id: str) -> Trace:
    trace_id = storable(trace_id)
    query = select(Trace).where(Trace.project_id == project_id, Trace.trace_id == trace_id)
    # Summaries are written past the ORM, so a row that this session has seen may be stale.
    trace = session.scalar(query.execution_options(populate_existing=True))
    if trace is None:
        raise NotFound(f"This project has no trace with the id {shorten(trace_id, 200)}.")
    return trace


def spans_of(session: Session, trace: Trace) -> list[Span]:
    """By start time. Input and output are text. `trace.root_span_id` names the root."""
    stored = rows.read_whole(session, {trace.trace_id: trace.key})
    return sorted((packed.span for packed in stored), key=in_order)


def some_spans_of(session: Session, trace: Trace, first: int, limit: int) -> list[Span]:
    """A slice of `spans_of` that leaves the other spans' texts in the database."""
    keys = {trace.trace_id: trace.key}
    outlines = rows.read_outlines(session, keys)[trace.trace_id].values()
    wanted = sorted((packed.span for packed in outlines), key=in_order)[first : first + limit]
    return sorted((packed.span for packed in rows.read_whole(session, keys, wanted)), key=in_order)
