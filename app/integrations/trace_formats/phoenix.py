"""Phoenix's spans, trace summaries and annotations: from its API, its UI or a dataframe."""

from collections.abc import Iterator
from typing import Any

from app.integrations.trace_formats.attributes import kind_named
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.row import BadRow, Item, TraceRow, read_rows, required
from app.integrations.trace_formats.span import Score, Span, SpanEvent, SpanStatus

_STATUSES = {"OK": SpanStatus.OK, "ERROR": SpanStatus.ERROR}


def recognises(row: TraceRow) -> bool:
    """Return whether a row is one of Phoenix's."""
    has_ids = row.has("context.span_id") or row.child("context").has("trace_id", "span_id")
    return (has_ids and row.has("start_time")) or _is_summary(row) or _is_annotation(row)


def read_phoenix(row: TraceRow) -> Iterator[Item]:
    """Yield the spans and scores of a span, a trace summary or an annotation.

    Phoenix leaves `trace_id` out of a span's annotation, so the caller must add it.
    """
    if _is_annotation(row):
        yield _annotation(row)
    elif _is_summary(row):
        yield from _summary(row)
    else:
        yield _span(row)


def _is_annotation(row: TraceRow) -> bool:
    return row.has("name", "result", "annotator_kind")


def _is_summary(row: TraceRow) -> bool:
    return row.has("trace_id", "project_id") and row.has_any("spans", "token_count_total")


def _span(row: TraceRow, trace_id: str | None = None) -> Span:
    context = row.child("context")
    status = _STATUSES.get((row.text("status_code") or "").upper(), SpanStatus.UNSET)
    span = Span(
        context.text("trace_id") or trace_id or required(row, "context.trace_id", "trace_id"),
        context.text("span_id") or required(row, "context.span_id", "span_id"),
        row.text("parent_id"),
        name=row.text("name"),
        start_ns=row.time("start_time"),
        end_ns=row.time("end_time"),
        status=status,
        error=row.text("status_message") if status is SpanStatus.ERROR else None,
        kind=kind_named(row.text("span_kind")),
        attributes=_flat(row.mapping("attributes")),
        events=[_event(event, row) for event in row.items("events") if isinstance(event, dict)],
    )
    if row.is_cells:
        _read_figures(span, row)
    return apply_conventions(span)


def _read_figures(span: Span, row: TraceRow) -> None:
    """Read cost, tokens and metadata from cells, which a spreadsheet may have reformatted."""
    span.cost_usd = row.cost("attributes.llm.cost.total")
    span.input_tokens = row.tokens("attributes.llm.token_count.prompt")
    span.output_tokens = row.tokens("attributes.llm.token_count.completion")
    span.total_tokens = row.tokens("attributes.llm.token_count.total")
    if metadata := row.mapping("attributes.metadata"):
        span.attributes["metadata"] = metadata


def _event(fields: dict[str, Any], span: TraceRow) -> SpanEvent:
    event = TraceRow(fields, span.notation)
    time = event.time("timestamp")
    return SpanEvent(name=event.text("name"), time_ns=time, attributes=event.mapping("attributes"))


def _flat(attributes: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return attributes under dotted keys, as the API gives them. Dataframes nest them."""
    flat: dict[str, Any] = {}
    for key, value in attributes.items():
        if isinstance(value, dict) and key not in ("metadata", "value"):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat


def _summary(row: TraceRow) -> Iterator[Item]:
    trace_id, tokens = required(row, "trace_id"), row.tokens("token_count_total")
    if not row.items("spans"):
        raise BadRow("it is a trace summary without spans. Fetch it with `include_spans`")
    for item in read_rows(row.items("spans"), lambda span: [_span(span, trace_id)], row):
        if isinstance(item, Span) and item.parent_id is None:
            item.trace_tokens = tokens
        yield item


def _annotation(row: TraceRow) -> Score:
    return Score(
        required(row, "trace_id"),
        required(row, "name"),
        row.child("result").get("score"),
        row.text("span_id"),
        source_id=row.text("id"),
        version=row.time("updated_at") or 0,
    )
