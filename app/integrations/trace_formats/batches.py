"""Ratchet's own trace format, in which the command line uploads a file in batches."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from app.core.text import storable
from app.integrations.file_parsing import truncated
from app.integrations.trace_formats.row import BadRow, Item, TraceRow
from app.integrations.trace_formats.span import Score, Span, SpanEvent, SpanLog

_MOST_ITEMS = 5000
_MOST_BYTES = 4 * 2**20
_KEYS = {Span: "ratchet_span", Score: "ratchet_score", SpanLog: "ratchet_log"}


@dataclass
class ImportBatch:
    """As many spans, scores and log records as fit one request."""

    spans: list[Span] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    logs: list[SpanLog] = field(default_factory=list)
    # The same, as JSON lines.
    content: bytearray = field(default_factory=bytearray)


def in_batches(items: Iterable[Span | Score | SpanLog]) -> Iterator[ImportBatch]:
    """Group spans and scores into batches, and cut any that is too large by itself."""
    batch = ImportBatch()
    for item in items:
        item, line = _with_line(item)
        is_full = len(batch.spans) + len(batch.scores) + len(batch.logs) == _MOST_ITEMS
        if batch.content and (is_full or len(batch.content) + len(line) > _MOST_BYTES):
            yield batch
            batch = ImportBatch()
        batch.content += line
        if isinstance(item, Span):
            batch.spans.append(item)
        elif isinstance(item, Score):
            batch.scores.append(item)
        else:
            batch.logs.append(item)
    if batch.content:
        yield batch


def recognises(row: TraceRow) -> bool:
    """Return whether a row is in this format."""
    return row.has_any(*_KEYS.values())


def read(row: TraceRow) -> Iterator[Item]:
    """Yield the span or the score that a row holds."""
    kind = next((kind for kind in (Score, SpanLog) if row.has(_KEYS[kind])), Span)
    try:
        yield _validator(kind).validate_python(row.get(_KEYS[kind]))
    except ValidationError as error:
        raise BadRow("it is not a span or a score", error.errors()[0]["loc"]) from None


def known_fields(item: Span | Score | SpanLog) -> dict[str, Any]:
    """Return the fields of a span or a score that are not None, for JSON."""
    values = ((name, getattr(item, name)) for name in item.__match_args__)
    known: dict[str, Any] = {
        name: value for name, value in values if value is not None or name == "value"
    }
    if isinstance(item, Span) and item.events:
        known["events"] = item.events_json
    if isinstance(item, SpanLog):
        known["event"] = asdict(item.event)
    return known


def _with_line(item: Span | Score | SpanLog) -> tuple[Span | Score | SpanLog, bytes]:
    key, values = _KEYS[type(item)], known_fields(item)
    try:
        line = orjson.dumps({key: values}, option=orjson.OPT_APPEND_NEWLINE)
        if len(line) <= _MOST_BYTES:
            return item, line
    except orjson.JSONEncodeError:
        pass
    # It is very large, or holds a huge integer or half a surrogate pair.
    cut = truncated(values)
    if isinstance(item, Span) and cut != values:
        cut["truncated"] = True
    line = json.dumps(storable({key: cut}), ensure_ascii=False).encode() + b"\n"
    if isinstance(item, Span):
        cut["events"] = SpanEvent.all_from_json(cut["events"])
    if isinstance(item, SpanLog):
        cut["event"] = SpanEvent(**cut["event"])
    return type(item)(**cut), line


@cache
def _validator(kind: type) -> TypeAdapter[Span | Score | SpanLog]:
    return TypeAdapter(kind)
