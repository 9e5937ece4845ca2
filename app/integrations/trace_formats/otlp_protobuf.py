"""OTLP in its binary encoding."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from app.core.errors import InvalidInput
from app.integrations.trace_formats import otlp
from app.integrations.trace_formats.conventions import apply_conventions, resource_fields
from app.integrations.trace_formats.otlp import RecordCounter, check_protobuf
from app.integrations.trace_formats.span import Span, SpanEvent, SpanStatus


def read_protobuf(body: bytes) -> otlp.OtlpBatch:
    """Return the spans of an export request. Raises InvalidInput or TooLarge."""
    check_protobuf(body)
    batch = otlp.OtlpBatch()
    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        request = _without_broken_spans(body, batch)
    if body and not request.resource_spans:
        raise InvalidInput("This is not an OTLP export of traces: it holds no resource_spans.")
    for of_resource in request.resource_spans:
        shared = attributes_of(of_resource.resource.attributes)
        fields = resource_fields(shared)
        for of_scope in of_resource.scope_spans:
            scope = of_scope.scope.name
            resource = shared | {otlp.SCOPE_NAME: scope} if scope else shared
            batch.records.add(len(of_scope.spans))
            for message in of_scope.spans:
                try:
                    batch.spans.append(
                        apply_conventions(_span(message, resource, batch.records), fields)
                    )
                except otlp.BadSpan as reason:
                    batch.rejected[str(reason)] += 1
    return batch


def _span(message: trace_pb2.Span, resource: dict[str, Any], records: RecordCounter) -> Span:
    status = otlp.STATUSES.get(message.status.code)
    span = Span(
        otlp.required_id(message.trace_id, otlp.TRACE_ID_BYTES, "trace id"),
        otlp.required_id(message.span_id, otlp.SPAN_ID_BYTES, "span id"),
        otlp.parent_id(message.parent_span_id),
        message.name or None,
        start_ns=message.start_time_unix_nano or None,
        end_ns=message.end_time_unix_nano or None,
        attributes=attributes_of(message.attributes),
        resource=resource,
    )
    if status:
        span.status = status
        span.error = (message.status.message or None) if status is SpanStatus.ERROR else None
    if events := message.events:
        records.add(len(events))
        span.events = [
            SpanEvent(
                name=it.name, time_ns=it.time_unix_nano, attributes=attributes_of(it.attributes)
            )
            for it in events
        ]
    if links := message.links:
        records.add(len(links))
        span.attributes[otlp.LINKS] = [
            {"trace_id": link.trace_id.hex(), "span_id": link.span_id.hex()} for link in links
        ]
    return span


def attributes_of(pairs: Sequence[KeyValue]) -> dict[str, Any]:
    """Return a list of attributes as a dictionary."""
    # Trying the usual kinds is twice as fast as asking for the kind, and a slice beats an iterator.
    return {
        pair.key: (value := pair.value).string_value or value.int_value or value_of(value)
        for pair in pairs[:]
    }


def value_of(value: AnyValue) -> Any:
    """Return an AnyValue as a JSON value."""
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "double_value":
            return otlp.double(value.double_value)
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "array_value":
            return [value_of(item) for item in value.array_value.values]
        case "kvlist_value":
            return attributes_of(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
    return None


def _without_broken_spans(body: bytes, batch: otlp.OtlpBatch) -> ExportTraceServiceRequest:
    """Parse span by span, since one string that is not UTF-8 fails the whole request."""
    request = ExportTraceServiceRequest()
    try:
        # The numbers are those of the fields in trace_service.proto and trace.proto.
        for of_resource in _fields(body, 1):
            resource_spans = request.resource_spans.add()
            resource_spans.resource.MergeFromString(b"".join(_fields(of_resource, 1)))
            for of_scope in _fields(of_resource, 2):
                scope_spans = resource_spans.scope_spans.add()
                scope_spans.scope.MergeFromString(b"".join(_fields(of_scope, 1)))
                for encoded in _fields(of_scope, 2):
                    try:
                        scope_spans.spans.append(trace_pb2.Span.FromString(encoded))
                    except DecodeError:
                        batch.rejected["it holds text that is not UTF-8, or nests too deeply"] += 1
    except DecodeError:
        raise InvalidInput(
            "This is not an OTLP export request in protobuf, or it is cut off."
        ) from None
    return request


def _fields(message: bytes, number: int) -> list[bytes]:
    found: Any = UnknownFieldSet(Empty.FromString(message))
    return [it.data for it in found if it.field_number == number and isinstance(it.data, bytes)]
