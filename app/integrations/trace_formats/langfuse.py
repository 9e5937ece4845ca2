"""Reads Langfuse's observations, traces and scores: from either API, a download or an export."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from app.integrations.trace_formats import attributes
from app.integrations.trace_formats.attributes import decoded
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.row import (
    Item,
    TraceRow,
    folded,
    non_empty,
    read_rows,
    required,
)
from app.integrations.trace_formats.span import Score, Span, SpanStatus
from app.integrations.trace_formats.usage import read_usage

_FROM_THE_TRACE = ("session_id", "release", "revision", "service", "input", "output")
_OTHER_LISTS = ("input", "output", "metadata", "tags", "tracetags", "comments")


def recognises(row: TraceRow) -> bool:
    """Return whether a row is one of Langfuse's."""
    return _is_observation(row) or _is_trace(row) or _is_score(row) or _is_download(row)


def read_langfuse(row: TraceRow) -> Iterator[Item]:
    """Yield the spans and scores of an observation, a score, a trace or a download."""
    if _is_score(row):
        yield _score(row)
    elif row.mapping("trace"):
        yield from _trace(row.child("trace"), row)
    elif _is_trace(row):
        yield from _trace(row, TraceRow({}))
    elif _is_download(row):
        yield from read_rows(row.items("observations"), _observation, row)
        yield from _scores(row)
    else:
        yield from _observation(row)


def _is_observation(row: TraceRow) -> bool:
    return row.has("traceId", "startTime") and (
        row.has_any("parentObservationId", "isRootObservation", "usageDetails", "costDetails")
        or row.has("id", "type", "level")
    )


def _is_trace(row: TraceRow) -> bool:
    marks = ("bookmarked", "htmlPath", "observations")
    return row.has("id", "timestamp") and (row.has_any(*marks) or row.has("projectId", "public"))


def _is_score(row: TraceRow) -> bool:
    return row.has("name", "dataType") and row.has_any("traceId", "subject", "value")


def _is_download(row: TraceRow) -> bool:
    return bool(row.items("observations")) or _is_trace(row.child("trace"))


def _scores(row: TraceRow) -> Iterator[Item]:
    # A list of traces holds only the ids of their scores.
    rows = (item for item in row.items("scores") if not isinstance(item, str))
    return read_rows(rows, lambda item: [_score(item)], row)


def _trace(trace: TraceRow, download: TraceRow) -> Iterator[Item]:
    whole = _as_span(trace)

    def observations() -> Iterator[Item]:
        """Yield the observations anew on each call, since a trace may not fit in memory."""
        seen = set()
        for fields in chain(download.items("observations"), trace.items("observations")):
            name = fields.get("id") if isinstance(fields, dict) else None
            if not isinstance(fields, str) and (name is None or str(name) not in seen):
                seen.add(str(name))
                yield from read_rows([fields], lambda row: _observation(row, whole.trace_id), trace)

    is_bare, parentless, marked = True, 0, 0
    for item in observations():
        is_bare = False
        if isinstance(item, Span):
            parentless += item.parent_id is None
            marked += item.is_root
    # Before OpenTelemetry, the trace itself was the root, with any number of steps below it.
    is_root_itself = is_bare or (parentless > 1 and not marked)
    if is_root_itself:
        yield whole
    for item in observations():
        if isinstance(item, Span) and is_root_itself:
            item.parent_id = item.parent_id or whole.span_id
        elif isinstance(item, Span) and (item.is_root or not item.parent_id or not parentless):
            _inherit(item, whole)
        yield item
    yield from _score_columns(trace, whole.trace_id, None)
    yield from _scores(trace)
    yield from _scores(download)


def _as_span(trace: TraceRow) -> Span:
    trace_id, seconds = required(trace, "id"), trace.number("latency")
    span = _span_of(trace, trace_id, trace_id, trace_name=trace.text("name"))
    span.is_root = span.finished = True
    span.start_ns = trace.time("timestamp")
    # Downloads encode these twice. A trace that has no observations shows a latency of 0.
    span.input, span.output = (
        once if isinstance(once := decoded(value), str) else value
        for value in (span.input, span.output)
    )
    if span.start_ns is not None and seconds is not None and seconds > 0:
        span.end_ns = span.start_ns + round(seconds * 10**9)
    span.trace_cost_usd = trace.cost("totalCost")
    span.trace_tokens = trace.tokens("totalTokens") or trace.child("usage").tokens("totalTokens")
    # Its metadata repeats the root's attributes, and these figures are not the trace's own.
    span.kind = span.cost_usd = span.input_tokens = span.output_tokens = span.total_tokens = None
    return span


def _inherit(root: Span, trace: Span) -> None:
    for name in _FROM_THE_TRACE:
        if getattr(root, name) is None:
            setattr(root, name, getattr(trace, name))
    if root.environment in (None, "default"):
        root.environment = trace.environment or root.environment
    root.metadata = trace.metadata | root.metadata
    root.attributes = trace.attributes | root.attributes
    root.trace_cost_usd, root.trace_tokens = trace.trace_cost_usd, trace.trace_tokens


def _observation(row: TraceRow, trace_id: str | None = None) -> Iterator[Item]:
    trace_id = row.text("traceId") or trace_id or required(row, "traceId")
    span = _span_of(row, trace_id, required(row, "id"), row.text("traceName"))
    span.parent_id = row.text("parentObservationId")
    # A parentless span is the root without a mark, and does not then rival an imported trace row.
    span.is_root = span.parent_id is not None and (span.is_root or row.flag("isRootObservation"))
    # `latency` is in seconds in some files and in milliseconds in others.
    span.start_ns, span.end_ns = row.time("startTime"), row.time("endTime")
    if span.end_ns is None and (milliseconds := row.number("latencyMs")):
        span.duration_ns = round(milliseconds * 10**6)
    # Events have no end, and older SDKs often left it out.
    has_ended = row.text("type") == "EVENT" or span.status is SpanStatus.ERROR
    span.finished = span.end_ns is None and (has_ended or span.output is not None)
    usage, older = row.child("usageDetails"), row.child("usage")
    whole = Span("", "")
    read_usage(whole, {name: usage.tokens(name) for name in _counts_in(usage)})
    for field, part, old_name in (
        ("input_tokens", "input", "promptTokens"),
        ("output_tokens", "output", "completionTokens"),
        ("total_tokens", "total", "totalTokens"),
    ):
        tokens = getattr(whole, field) or row.tokens(f"{part}Usage", old_name) or older.tokens(part)
        setattr(span, field, tokens or getattr(span, field))
    if (cost := _cost(row)) is not None:
        span.cost_usd = cost
    yield span
    yield from _score_columns(row, trace_id, span.span_id)


def _counts_in(usage: TraceRow) -> list[str]:
    return [name for name, value in usage.fields.items() if not isinstance(value, dict | list)]


def _span_of(row: TraceRow, trace_id: str, span_id: str, trace_name: str | None) -> Span:
    """Return a span with the fields that observations and traces have in common."""
    metadata, environment = row.mapping("metadata"), row.text("environment")
    failed = (row.text("level") or "").upper() == "ERROR" and row.has("type")
    own = {
        "langfuse.trace.name": trace_name,
        "langfuse.version": row.text("version"),
        "user.id": row.text("userId"),
        "tags": list(row.items("tags", "traceTags")),
    }
    span = Span(
        trace_id,
        span_id,
        name=row.text("name"),
        version=row.time("updatedAt") or 0,
        status=SpanStatus.ERROR if failed else SpanStatus.UNSET,
        error=row.text("statusMessage") if failed else None,
        kind=attributes.kind_named(row.text("type")),
        model=row.text("model", "providedModelName"),
        input=row.get("input"),
        output=row.get("output"),
        session_id=row.text("sessionId"),
        # "default" stands for none, so the application's own keys come before it.
        environment=None if environment == "default" else environment,
        release=row.text("release"),
        attributes=_taken(metadata, "attributes") | non_empty(own),
        resource=_taken(metadata, "resourceAttributes"),
        metadata=metadata,
    )
    span.environment = apply_conventions(span).environment or environment
    return span


def _score(row: TraceRow) -> Score:
    subject = row.child("subject")
    trace_id, span_id = row.text("traceId") or subject.text("traceId"), row.text("observationId")
    if (kind := (subject.text("kind") or "").lower()) == "trace":
        trace_id = subject.text("id") or trace_id
    elif kind == "observation":
        span_id = subject.text("id") or span_id
    # Booleans and categories also carry a number, which is no score.
    value = row.score("value") if (row.text("dataType") or "NUMERIC").upper() == "NUMERIC" else None
    return Score(
        trace_id or required(row, "traceId"),
        required(row, "name"),
        value,
        span_id,
        source_id=row.text("id"),
        version=row.time("updatedAt") or 0,
    )


def _score_columns(row: TraceRow, trace_id: str, span_id: str | None) -> Iterator[Score]:
    """Yield the scores of a table export, which has a list of values in each score's column."""
    for name, cell in row.fields.items():
        is_list = isinstance(cell, list) or (isinstance(cell, str) and cell.startswith("["))
        if is_list and folded(name) not in _OTHER_LISTS:
            for position, value in enumerate(row.items(name)):
                # A flag or a number in quotes is rejected on storing, so the user hears of it.
                if isinstance(attributes.decoded(value), int | float):
                    yield Score(trace_id, name, value, span_id, source_id=str(position))


def _cost(row: TraceRow) -> float | None:
    """Return the cost, or None for the 0 that Langfuse writes where it has no price."""
    details = row.child("costDetails")
    total = row.cost("totalCost", "calculatedTotalCost") or details.cost("total")
    if total is None and details.fields:
        total = sum(details.cost(part) or 0 for part in details.fields)
    return total or (0.0 if details.fields and row.text("model", "providedModelName") else None)


def _taken(metadata: dict[str, Any], group: str) -> dict[str, Any]:
    """Remove and return a group of OTLP attributes, which Langfuse keeps in the metadata."""
    taken = dict(attributes.mapping(metadata.pop(group, None)))
    for key in [key for key in metadata if key.startswith(f"{group}.")]:
        taken[key.removeprefix(f"{group}.")] = metadata.pop(key)
    return taken
