"""Langfuse's observations, traces and scores: from either API, a download or a table export."""

from collections.abc import Iterator
from itertools import chain

from app.integrations.trace_formats.attributes import decoded
from app.integrations.trace_formats.conversion import Item, each, required
from app.integrations.trace_formats.langfuse_rows import observation, score, score_columns, span_of
from app.integrations.trace_formats.row import Row
from app.integrations.trace_formats.span import Span

_FROM_THE_TRACE = ("session_id", "release", "revision", "service", "input", "output")


def recognises(row: Row) -> bool:
    return _is_observation(row) or _is_trace(row) or _is_score(row) or _is_download(row)


def read(row: Row) -> Iterator[Item]:
    """Takes an observation, a score, a trace with or without its observations, or a download."""
    if _is_score(row):
        yield score(row)
    elif row.mapping("trace"):
        yield from _trace(row.child("trace"), row)
    elif _is_trace(row):
        yield from _trace(row, Row({}))
    elif _is_download(row):
        yield from each(row.items("observations"), observation, row)
        yield from _scores(row)
    else:
        yield from observation(row)


def _is_observation(row: Row) -> bool:
    return row.has("traceId", "startTime") and (
        row.has_any("parentObservationId", "isRootObservation", "usageDetails", "costDetails")
        or row.has("id", "type", "level")
    )


def _is_trace(row: Row) -> bool:
    marks = ("bookmarked", "htmlPath", "observations")
    return row.has("id", "timestamp") and (row.has_any(*marks) or row.has("projectId", "public"))


def _is_score(row: Row) -> bool:
    return row.has("name", "dataType") and row.has_any("traceId", "subject", "value")


def _is_download(row: Row) -> bool:
    return bool(row.items("observations")) or _is_trace(row.child("trace"))


def _scores(row: Row) -> Iterator[Item]:
    # A list of traces holds only the ids of their scores.
    rows = (item for item in row.items("scores") if not isinstance(item, str))
    return each(rows, lambda item: [score(item)], row)


def _trace(trace: Row, download: Row) -> Iterator[Item]:
    whole = _as_span(trace)

    def observations() -> Iterator[Item]:
        """Read twice and never held, since one trace may be larger than memory."""
        seen = set()
        for fields in chain(download.items("observations"), trace.items("observations")):
            name = fields.get("id") if isinstance(fields, dict) else None
            if not isinstance(fields, str) and (name is None or str(name) not in seen):
                seen.add(str(name))
                yield from each([fields], lambda row: observation(row, whole.trace_id), trace)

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
    yield from score_columns(trace, whole.trace_id, None)
    yield from _scores(trace)
    yield from _scores(download)


def _as_span(trace: Row) -> Span:
    trace_id, seconds = required(trace, "id"), trace.number("latency")
    span = span_of(trace, trace_id, trace_id, trace_name=trace.text("name"))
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
