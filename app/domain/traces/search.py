"""Lists a project's traces, newest first."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, exists, or_, select, tuple_
from sqlalchemy.orm import Session

from app.domain.traces.models import IDENTITIES, Selector, SpanRow, Trace, label
from app.integrations.trace_formats import moment, nanoseconds

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Found:
    traces: list[Trace]
    next_cursor: str | None


def find_traces(
    session: Session,
    project_id: UUID,
    *conditions: Condition,
    limit: int,
    cursor: str | None = None,
    reach: int | None = None,
) -> Found:
    """With `reach`, only that many traces are examined, and the cursor leads on from there."""
    place = tuple_(Trace.dated_at, Trace.key)
    query = select(Trace).where(Trace.project_id == project_id)
    query = query.order_by(Trace.dated_at.desc(), Trace.key.desc())
    if cursor:
        microseconds, key = map(int, cursor.split("-"))
        query = query.where(place < (moment(microseconds * 1000), key))
    onward = None
    if reach:
        places = query.with_only_columns(Trace.dated_at, Trace.key)
        edge = session.execute(places.offset(reach - 1).limit(2)).all()
        if len(edge) == 2:
            query, onward = query.where(place >= tuple(edge[0])), _cursor(*edge[0])
    traces = list(session.scalars(query.where(*conditions).limit(limit + 1)))
    if len(traces) <= limit:
        return Found(traces, onward)
    last = traces[limit - 1]
    return Found(traces[:limit], _cursor(last.dated_at, last.key))


def _cursor(dated_at: datetime, key: int) -> str:
    return f"{nanoseconds(dated_at) // 1000}-{key}"


def conditions_of(filters: dict[str, Any], selector: Selector) -> list[Condition]:
    """The filters are TraceQuerySchema's. The selector says where environment and the like are."""
    conditions = [make(filters[name]) for name, make in _FILTERS.items() if name in filters]
    conditions += [selector.column(what) == filters[what] for what in IDENTITIES if what in filters]
    for pair in filters.get("attribute", ()):
        name, _, value = pair.partition("=")
        conditions.append(label(name) == value)
    if "score_key" in filters:
        score = Trace.scores[filters["score_key"]].as_float()
        conditions.append(score.is_not(None))
        if "min_score" in filters:
            conditions.append(score >= filters["min_score"])
        if "max_score" in filters:
            conditions.append(score <= filters["max_score"])
    return conditions


def _mentions(words: str) -> Condition:
    # Instrumentations write messages as JSON, many of them with escapes beyond ASCII.
    spellings = {words, *(json.dumps(words, ensure_ascii=only)[1:-1] for only in (True, False))}
    texts = (SpanRow.name, SpanRow.error, SpanRow.input, SpanRow.output)
    found = or_(*(text.icontains(it, autoescape=True) for it in spellings for text in texts))
    # The offset keeps Postgres going trace by trace, so that it stops when the page is full.
    in_a_span = exists(select(1).where(SpanRow.trace_key == Trace.key, found).offset(0))
    return or_(Trace.trace_id == words, Trace.session_id == words, in_a_span)


_FILTERS: dict[str, Callable[[Any], Condition]] = {
    "since": lambda time: Trace.dated_at >= time,
    "until": lambda time: Trace.dated_at < time,
    "status": lambda status: Trace.status == status,
    "complete": lambda wanted: Trace.complete == wanted,
    "has_errors": lambda wanted: Trace.error_spans > 0 if wanted else Trace.error_spans == 0,
    "service": lambda name: Trace.service == name,
    "name": lambda name: Trace.name == name,
    "session_id": lambda name: Trace.session_id == name,
    "min_latency_ms": lambda least: Trace.latency_ms >= least,
    "q": _mentions,
}
