"""Spans for tests, and ways to store them."""

from datetime import timedelta
from uuid import uuid4

from app.core import clock
from app.core.database import transaction
from app.domain.projects.registry import add_project
from app.domain.traces.reading import get_trace
from app.domain.traces.storing import store_spans
from app.integrations.trace_formats.span import Span, nanoseconds


def span(span_id="root", parent=None, *, trace="trace", start=None, ms=100, **fields):
    """A finished span that started an hour ago. With `ms=None` it is still running."""
    hour_ago = (clock.now() - timedelta(hours=1)).replace(second=0, microsecond=0)
    start_ns = nanoseconds(start or hour_ago)
    end_ns = None if ms is None else start_ns + round(ms * 1e6)
    fields = {"name": span_id, "start_ns": start_ns, "end_ns": end_ns, **fields}
    return Span(trace, span_id, parent, **fields)


def new_project():
    """Its id. This and the following need the `database` fixture."""
    with transaction() as session:
        return add_project(session, None, f"traces-{uuid4().hex[:8]}").id


def store(project_id, *spans):
    with transaction() as session:
        return store_spans(session, project_id, spans)


def stored_trace(project_id, trace_id="trace"):
    with transaction() as session:
        return get_trace(session, project_id, trace_id)
