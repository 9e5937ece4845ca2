"""Reads OTLP from files: many requests of any size, as JSON, Phoenix's JSON or protobuf."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.integrations.file_parsing import InputFile, LongList, truncated
from app.integrations.trace_formats.otlp import OtlpBatch
from app.integrations.trace_formats.otlp_json import read_json
from app.integrations.trace_formats.otlp_logs import LogBatch, read_json_logs, read_protobuf_logs
from app.integrations.trace_formats.otlp_protobuf import read_protobuf
from app.integrations.trace_formats.row import BadRow, Item, TraceRow

_AFTER_UNDERSCORE = re.compile("_([a-z])")
# A request is a series of `resource_spans`: this tag, a length, then a resource or scopes.
_TAG = b"\x0a"
_START = re.compile(rb"(?:[\x00-\x03]...)?\x0a[\x80-\xff]{0,4}[\x01-\x7f][\x0a\x12]", re.DOTALL)
_SCOPE_SPANS_TAG = b"\x12"


def recognises(row: TraceRow) -> bool:
    """Return whether a row is an OTLP request or span in JSON."""
    is_span = row.has("startTimeUnixNano", "spanId") and "spanId" in row.fields
    is_request = "resourceSpans" in row.fields or "resourceLogs" in row.fields
    return is_request or bool(row.items("batches")) or is_span


def recognises_phoenix(row: TraceRow) -> bool:
    """Return whether a row is OTLP with snake_case keys, as Phoenix exports it."""
    return row.has("resource_spans") or row.has("start_time_unix_nano", "span_id")


def read(row: TraceRow) -> Iterator[Item]:
    """Yield the spans or log records of a request, or a single span."""
    if row.has("spanId"):
        yield from _spans({}, {}, [row.fields])
        return
    yield from _logs(row)
    if not row.has_any("resourceSpans", "batches", "resourceLogs"):
        raise BadRow("it has no `resourceSpans`")
    # Grafana Tempo says `batches`, and OTLP before 1.0 said `instrumentationLibrarySpans`.
    for of_resource in map(TraceRow, row.items("resourceSpans", "batches")):
        for of_scope in map(
            TraceRow, of_resource.items("scopeSpans", "instrumentationLibrarySpans")
        ):
            resource, scope = of_resource.mapping("resource"), of_scope.mapping("scope")
            yield from _spans(resource, scope, of_scope.items("spans"))


def _logs(request: TraceRow) -> Iterator[Item]:
    for of_resource in map(TraceRow, request.items("resourceLogs")):
        for of_scope in map(TraceRow, of_resource.items("scopeLogs")):
            for record in of_scope.items("logRecords"):
                one = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
                yield from _logs_of(read_json_logs(one))


def _logs_of(batch: LogBatch) -> Iterator[Item]:
    yield from batch.logs
    yield from batch.scores
    yield from map(BadRow, batch.rejected.elements())
    yield from [BadRow("it is a log record, but no GenAI event")] * batch.others


def _items_of(batch: OtlpBatch) -> Iterator[Item]:
    yield from batch.spans
    yield from map(BadRow, batch.rejected.elements())


def _spans(resource: dict[str, Any], scope: dict[str, Any], spans: Iterable[Any]) -> Iterator[Item]:
    resource = _camel(truncated(resource))
    for span in spans:
        of_scope = {"scope": scope, "spans": [_conformant(span)]}
        request = {"resourceSpans": [{"resource": resource, "scopeSpans": [of_scope]}]}
        try:
            yield from _items_of(read_json(request))
        except InvalidInput:
            yield BadRow("its resource is not OTLP")


def _conformant(span: Any) -> Any:
    if not isinstance(span, dict):
        return span
    if any(isinstance(value, LongList) for value in span.values()):
        span = {key: _listed(value) for key, value in span.items()}
    return _camel(span) if "span_id" in span else span


def _listed(value: Any) -> Any:
    return [truncated(item) for item in value] if isinstance(value, LongList) else value


def _camel(value: Any) -> Any:
    """Return the value with its keys in camelCase. Attributes' names are values, so they stay."""
    if isinstance(value, dict):
        return {
            _AFTER_UNDERSCORE.sub(lambda found: found[1].upper(), key): _camel(item)
            for key, item in value.items()
            if item is not None
        }
    return [_camel(item) for item in value] if isinstance(value, list) else value


def is_protobuf(head: bytes) -> bool:
    """Return whether a file's first bytes are OTLP in protobuf.

    The first tag is also a line break, but text has none of the other tags.
    """
    return bool(_START.match(head)) and _SCOPE_SPANS_TAG in head


def read_protobuf_file(file: InputFile) -> Iterator[tuple[str, Item]]:
    """Yield each span with its place in the file.

    Requests may lie end to end, or each follow its length.
    """
    with file.open() as stream:
        while first := stream.read(1):
            place = f"byte {stream.tell()}"
            if first <= b"\x03":
                # The rest of a request's length, which its own fields make needless.
                stream.read(3)
                continue
            prefix, length = _length(stream)
            if first == _TAG and length > LARGEST_REQUEST:
                yield (
                    place,
                    BadRow(f"it holds over {LARGEST_REQUEST // 2**20} MiB for one resource"),
                )
                stream.seek(length, 1)
            elif first != _TAG or len(body := stream.read(length)) < length:
                yield place, BadRow("the file is damaged or cut short, and the rest is not read")
                return
            else:
                yield from ((place, item) for item in _items(first + prefix + body))


def _length(stream: BinaryIO) -> tuple[bytes, int]:
    """Read a varint, and return its bytes and its value."""
    written = stream.read(1)
    while written[-1:] >= b"\x80" and len(written) < 5 and (more := stream.read(1)):
        written += more
    return written, sum((byte & 0x7F) << 7 * position for position, byte in enumerate(written))


def _items(request: bytes) -> Iterator[Item]:
    try:
        spans = read_protobuf(request)
        # Requests of logs and of traces differ only in their innermost records.
        if not spans.spans:
            with suppress(InvalidInput):
                logs = read_protobuf_logs(request)
                if logs.logs or logs.scores or logs.rejected:
                    yield from _logs_of(logs)
                    return
        yield from _items_of(spans)
    except TooLarge:
        yield BadRow("it holds too many spans or attributes for one resource")
    except InvalidInput:
        yield BadRow("it is damaged protobuf")
