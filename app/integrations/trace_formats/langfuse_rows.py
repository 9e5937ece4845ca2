"""One Langfuse observation or score."""

from collections.abc import Iterator
from typing import Any

from app.integrations.trace_formats import attributes
from app.integrations.trace_formats.conventions import normalise
from app.integrations.trace_formats.conversion import Item, present, required
from app.integrations.trace_formats.row import Row, folded
from app.integrations.trace_formats.span import Score, Span, Status

_OTHER_LISTS = ("input", "output", "metadata", "tags", "tracetags", "comments")


def observation(row: Row, trace_id: str | None = None) -> Iterator[Item]:
    trace_id = row.text("traceId") or trace_id or required(row, "traceId")
    span = span_of(row, trace_id, required(row, "id"), row.text("traceName"))
    span.parent_id = row.text("parentObservationId")
    # A parentless span is the root without a mark, and does not then rival an imported trace row.
    span.is_root = span.parent_id is not None and (span.is_root or row.flag("isRootObservation"))
    # `latency` is in seconds in some files and in milliseconds in others.
    span.start_ns, span.end_ns = row.time("startTime"), row.time("endTime")
    if span.end_ns is None and (milliseconds := row.number("latencyMs")):
        span.duration_ns = round(milliseconds * 10**6)
    # Events have no end, and older SDKs often left it out.
    has_ended = row.text("type") == "EVENT" or span.status is Status.ERROR
    span.finished = span.end_ns is None and (has_ended or span.output is not None)
    usage, older = row.child("usageDetails"), row.child("usage")
    for field, part, old_name in (
        ("input_tokens", "input", "promptTokens"),
        ("output_tokens", "output", "completionTokens"),
        ("total_tokens", "total", "totalTokens"),
    ):
        tokens = usage.tokens(part) or row.tokens(f"{part}Usage", old_name) or older.tokens(part)
        setattr(span, field, tokens or getattr(span, field))
    if (cost := _cost(row)) is not None:
        span.cost_usd = cost
    yield span
    yield from score_columns(row, trace_id, span.span_id)


def span_of(row: Row, trace_id: str, span_id: str, trace_name: str | None) -> Span:
    """What observations and traces have in common."""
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
        status=Status.ERROR if failed else Status.UNSET,
        error=row.text("statusMessage") if failed else None,
        kind=attributes.kind_named(row.text("type")),
        model=row.text("model", "providedModelName"),
        input=row.get("input"),
        output=row.get("output"),
        session_id=row.text("sessionId"),
        # "default" stands for none, so the application's own keys come before it.
        environment=None if environment == "default" else environment,
        release=row.text("release"),
        attributes=_taken(metadata, "attributes") | present(own),
        resource=_taken(metadata, "resourceAttributes"),
        metadata=metadata,
    )
    span.environment = normalise(span).environment or environment
    return span


def score(row: Row) -> Score:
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


def score_columns(row: Row, trace_id: str, span_id: str | None) -> Iterator[Score]:
    """A table export has a column for each score's name, which holds a list of its values."""
    for name, cell in row.fields.items():
        is_list = isinstance(cell, list) or (isinstance(cell, str) and cell.startswith("["))
        if is_list and folded(name) not in _OTHER_LISTS:
            for position, value in enumerate(row.items(name)):
                # A flag or a number in quotes is rejected on storing, so the user hears of it.
                if isinstance(attributes.decoded(value), int | float):
                    yield Score(trace_id, name, value, span_id, source_id=str(position))


def _cost(row: Row) -> float | None:
    """Langfuse also writes a total of 0 for whatever it did not price."""
    details = row.child("costDetails")
    total = row.cost("totalCost", "calculatedTotalCost") or details.cost("total")
    if total is None and details.fields:
        total = sum(details.cost(part) or 0 for part in details.fields)
    return total or (0.0 if details.fields and row.text("model", "providedModelName") else None)


def _taken(metadata: dict[str, Any], group: str) -> dict[str, Any]:
    """What came by OTLP is kept in the metadata, nested or under dotted keys."""
    taken = dict(attributes.mapping(metadata.pop(group, None)))
    for key in [key for key in metadata if key.startswith(f"{group}.")]:
        taken[key.removeprefix(f"{group}.")] = metadata.pop(key)
    return taken
