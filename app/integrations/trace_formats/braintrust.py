"""Braintrust's log rows: from a query, a fetch or an export."""

from collections.abc import Iterator

from app.integrations.trace_formats.attributes import kind_named, label
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.row import BadRow, Item, TraceRow, non_empty, required
from app.integrations.trace_formats.span import Score, Span, SpanKind, SpanStatus


def recognises(row: TraceRow) -> bool:
    """Return whether a row is one of Braintrust's."""
    return row.has("root_span_id") and row.has_any(
        "span_attributes", "span_attributes.name", "span_parents", "_xact_id", "metrics", "is_root"
    )


def read_braintrust(row: TraceRow) -> Iterator[Item]:
    """Yield the span and scores of a span's row, or of a trace's row in the `summary` shape.

    A column `estimated_cost`, which a query can select, counts where no cost was logged.
    """
    if row.flag("_object_delete"):
        raise BadRow("it was deleted in Braintrust")
    metrics, about = row.child("metrics"), row.child("span_attributes")
    parents = [parent for parent in map(label, row.items("span_parents")) if parent]
    error, metadata = row.message("error") or None, row.mapping("metadata")
    start, kind = _time(metrics, "start"), kind_named(about.text("type"))
    span = Span(
        required(row, "root_span_id"),
        required(row, "span_id", "id"),
        parents[0] if parents else None,
        name=about.text("name") or row.text("name"),
        is_root=row.flag("is_root"),
        start_ns=row.time("created") if start is None else start,
        end_ns=_time(metrics, "end"),
        version=_version(row),
        status=SpanStatus.UNSET if error is None else SpanStatus.ERROR,
        error=error,
        kind=kind,
        is_scorer=about.text("purpose") == "scorer" or kind is SpanKind.EVALUATOR,
        model=label(metadata.get("model")) if kind is SpanKind.MODEL else None,
        input=row.get("input"),
        output=row.get("output"),
        metadata=metadata,
        attributes=non_empty({"tags": list(row.items("tags")), "expected": row.get("expected")}),
    )
    # A row that was logged in one go has no timing, and is not waiting for any.
    span.finished = span.end_ns is None and (start is None or error is not None)
    cost = metrics.cost("estimated_cost")
    cost = row.cost("estimated_cost") if cost is None else cost
    if metrics.has_any("llm_calls", "tool_calls"):
        span.trace_cost_usd, span.trace_tokens = cost, metrics.tokens("total_tokens", "tokens")
    else:
        span.cost_usd, span.total_tokens = cost, metrics.tokens("tokens", "total_tokens")
        span.input_tokens = metrics.tokens("prompt_tokens")
        span.output_tokens = metrics.tokens("completion_tokens")
    yield apply_conventions(span)
    scores = row.child("scores")
    for key in non_empty(scores.fields):
        yield Score(span.trace_id, key, scores.score(key), span.span_id, version=span.version)


def _time(metrics: TraceRow, name: str) -> int | None:
    seconds = metrics.number(name)
    return None if seconds is None else round(seconds * 10**6) * 1000


def _version(row: TraceRow) -> int:
    """Return the row's transaction id. Later pages repeat older versions of a row."""
    transaction = row.text("_xact_id") or ""
    return int(transaction[:19]) if transaction.isdecimal() else 0
