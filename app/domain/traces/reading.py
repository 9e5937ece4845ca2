"""Reads a trace with its spans, and lists a project's traces."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import eq, ge, le, lt
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, case, exists, false, func, or_, select, tuple_
from sqlalchemy.orm import Session

from app.core.errors import NotFound
from app.core.short_ids import FULL_HASH, MOST_MATCHES, is_short_hash, only_match
from app.core.text import shorten, storable
from app.domain.traces import rows
from app.domain.traces.models import FAILED, Selector, SpanRow, Trace, label
from app.domain.traces.signatures import SEARCHED, may_hold
from app.domain.traces.tree import in_order
from app.integrations.trace_formats import Span, moment, nanoseconds

Condition = ColumnElement[bool]

# Only long, random ids are found by a part. `run-1` must never stand for `run-10`.
_PART_OF_AN_ID = re.compile(r"[0-9a-fA-F-]{7,35}")
_SHORTEST_RANDOM_ID = 32


def get_trace(session: Session, project_id: UUID, trace_id: str) -> Trace:
    """Return a project's trace, or raise NotFound."""
    trace_id = storable(trace_id)
    query = select(Trace).where(Trace.project_id == project_id, Trace.trace_id == trace_id)
    # Summaries are written past the ORM, so a row that this session has seen may be stale.
    trace = session.scalar(query.execution_options(populate_existing=True))
    if trace is None:
        raise NotFound(f"This project has no trace with the id {shorten(trace_id, 200)}.")
    return trace


def trace_named(session: Session, project_id: UUID, given: str) -> Trace:
    """Return the trace whose id a person gave, whole or by its start or end.

    Raises NotFound, or InvalidInput if several match.
    """
    try:
        return get_trace(session, project_id, given)
    except NotFound:
        query = select(Trace.trace_id).where(Trace.project_id == project_id, _has_in_id(given))
        if not (
            whole := only_match(given, session.scalars(query.limit(MOST_MATCHES)).all(), "trace")
        ):
            raise
    return get_trace(session, project_id, whole)


def _has_in_id(part: str) -> Condition:
    if not _PART_OF_AN_ID.fullmatch(part):
        return false()
    is_at_an_end = Trace.trace_id.istartswith(part) | Trace.trace_id.iendswith(part)
    return is_at_an_end & (func.length(Trace.trace_id) >= _SHORTEST_RANDOM_ID)


def reported_revisions(
    session: Session, project_id: UUID, selector: Selector, start: str
) -> set[str]:
    """Return some of the revisions in a project's traces that are a short hash or begin with it."""
    if not is_short_hash(start):
        return set()
    query = select(selector.column("revision")).distinct()
    query = query.where(Trace.project_id == project_id, _has_revision(selector, start))
    return set(session.scalars(query.limit(MOST_MATCHES + 1)))


def _has_revision(selector: Selector, given: str) -> Condition:
    revision = selector.column("revision")
    if not is_short_hash(given):
        return revision == given
    is_whole = revision.regexp_match(f"^({FULL_HASH.pattern})$")
    return or_(revision == given, revision.istartswith(given) & is_whole)


def spans_of(session: Session, trace: Trace, only: list[Span] | None = None) -> list[Span]:
    """Return a trace's whole spans by start time: all, or `only` those with these outlines."""
    stored = rows.read_whole(session, {trace.trace_id: trace.key}, only)
    return sorted((packed.span for packed in stored), key=in_order)


def spans_of_each(
    session: Session, traces: Sequence[Trace], *, outlines: bool = False
) -> dict[str, list[Span]]:
    """Return the spans of several traces by trace id, each by start time, in one query."""
    keys = {trace.trace_id: trace.key for trace in traces}
    if outlines:
        stored = [it for own in rows.read_outlines(session, keys).values() for it in own.values()]
    else:
        stored = rows.read_whole(session, keys)
    found: dict[str, list[Span]] = {trace_id: [] for trace_id in keys}
    for span in sorted((packed.span for packed in stored), key=in_order):
        found[span.trace_id].append(span)
    return found


def outlines_of(session: Session, trace: Trace) -> list[Span]:
    """Return a trace's spans by start time, without their texts and details."""
    stored = rows.read_outlines(session, {trace.trace_id: trace.key})[trace.trace_id]
    return sorted((packed.span for packed in stored.values()), key=in_order)


@dataclass(frozen=True)
class FoundTraces:
    """One page of traces."""

    traces: list[Trace]
    next_cursor: str | None


def find_traces(
    session: Session,
    project_id: UUID,
    *conditions: Condition,
    limit: int,
    cursor: str | None = None,
    reach: int | None = None,
) -> FoundTraces:
    """Return a page of the traces that meet the conditions, newest first.

    With `reach`, only that many traces are examined, and the cursor leads on from there.
    """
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
        return FoundTraces(traces, onward)
    last = traces[limit - 1]
    return FoundTraces(traces[:limit], _cursor(last.dated_at, last.key))


def _cursor(dated_at: datetime, key: int) -> str:
    return f"{nanoseconds(dated_at) // 1000}-{key}"


@dataclass(frozen=True)
class TraceFilter:
    """What listed traces must meet. A field that is None does not filter."""

    q: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    status: str | None = None
    failed: bool | None = None
    complete: bool | None = None
    has_errors: bool | None = None
    service: str | None = None
    name: str | None = None
    session_id: str | None = None
    environment: str | None = None
    release: str | None = None
    revision: str | None = None
    # Each is name=value.
    attribute: Sequence[str] = ()
    min_latency_ms: float | None = None
    score_key: str | None = None
    min_score: float | None = None
    max_score: float | None = None

    def require_one_revision(self, session: Session, project_id: UUID, selector: Selector) -> None:
        """Raise InvalidInput if its revision is a short hash that several in the traces share."""
        if given := self.revision:
            longer = reported_revisions(session, project_id, selector, given) - {given}
            only_match(given, longer, "revision")

    def conditions(self, selector: Selector) -> list[Condition]:
        """Return it as SQL. The selector says where environment, release and revision are."""
        score = Trace.scores[self.score_key or ""].as_float()
        comparisons: list[tuple[Any, Callable[[Any, Any], Condition], Any]] = [
            (Trace.dated_at, ge, self.since),
            (Trace.dated_at, lt, self.until),
            (Trace.status, eq, self.status),
            (FAILED, eq, self.failed),
            (Trace.complete, eq, self.complete),
            (Trace.error_spans > 0, eq, self.has_errors),
            (Trace.service, eq, self.service),
            (Trace.name, eq, self.name),
            (Trace.session_id, eq, self.session_id),
            (Trace.latency_ms, ge, self.min_latency_ms),
            (score, ge, self.min_score),
            (score, le, self.max_score),
            (selector.column("environment"), eq, self.environment),
            (selector.column("release"), eq, self.release),
        ]
        conditions = [op(column, value) for column, op, value in comparisons if value is not None]
        if self.revision is not None:
            conditions.append(_has_revision(selector, self.revision))
        for pair in self.attribute:
            name, _, value = pair.partition("=")
            conditions.append(label(name) == value)
        if self.score_key is not None:
            conditions.append(score.is_not(None))
        if self.q is not None:
            conditions.append(_mentions(self.q))
        return conditions


def _mentions(words: str) -> Condition:
    # Instrumentations write messages as JSON, many of them with escapes beyond ASCII.
    spellings = {words, *(json.dumps(words, ensure_ascii=only)[1:-1] for only in (True, False))}
    texts = [getattr(SpanRow, name) for name in SEARCHED]
    found = or_(*(text.icontains(it, autoescape=True) for it in spellings for text in texts))
    # The offset keeps Postgres going trace by trace, so that it stops when the page is full.
    in_a_span = exists(select(1).where(SpanRow.trace_key == Trace.key, found).offset(0))
    # Only CASE fixes the order of the two tests.
    in_its_texts = case((may_hold(spellings), in_a_span), else_=false())
    return or_(Trace.trace_id == words, Trace.session_id == words, _has_in_id(words), in_its_texts)
