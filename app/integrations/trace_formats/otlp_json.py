"""OTLP in JSON. Protobuf's own JSON parser would misread the hexadecimal ids as base64."""

import json
from base64 import b64decode
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import orjson

from app.core.errors import InvalidInput
from app.core.nesting import DEEPEST, check_breadth, check_depth
from app.integrations.trace_formats import otlp
from app.integrations.trace_formats.conventions import apply_conventions, resource_fields
from app.integrations.trace_formats.otlp import MOST_JSON_VALUES, RecordCounter
from app.integrations.trace_formats.span import Span, SpanEvent, SpanStatus

_STATUS_NAMES = {"STATUS_CODE_OK": SpanStatus.OK, "STATUS_CODE_ERROR": SpanStatus.ERROR}
MISSHAPEN = (TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def parse_json(body: bytes) -> Any:
    """Parse a request's body. Raises InvalidInput or TooLarge."""
    check_breadth(body, MOST_JSON_VALUES)
    try:
        try:
            document = orjson.loads(body)
        except orjson.JSONDecodeError:
            # Slower, but it takes NaN and half a surrogate pair, which one span may hold.
            document = json.loads(body.decode("utf-8-sig", errors="replace") or "{}")
        check_depth(document)
    except RecursionError:
        raise InvalidInput(f"The body is nested over {DEEPEST} deep.") from None
    except ValueError as error:
        raise InvalidInput(f"The body is not valid JSON: {error}.") from None
    return document


def read_json(document: Any) -> otlp.OtlpBatch:
    """Return the spans of a parsed export request. Raises InvalidInput or TooLarge."""
    batch = otlp.OtlpBatch()
    try:
        if document.get("resource_spans"):
            raise InvalidInput("OTLP's JSON has keys like resourceSpans, not resource_spans.")
        for of_resource in items_of(document, "resourceSpans"):
            shared = attributes_of(items_of(of_resource.get("resource") or {}, "attributes"))
            fields = resource_fields(shared)
            for of_scope in items_of(of_resource, "scopeSpans"):
                scope = (of_scope.get("scope") or {}).get("name")
                resource = shared | {otlp.SCOPE_NAME: scope} if scope else shared
                spans = items_of(of_scope, "spans")
                batch.records.add(len(spans))
                for written in spans:
                    _add(batch, written, resource, fields)
    except MISSHAPEN:
        raise InvalidInput(
            "This is not an OTLP export request: it needs a list resourceSpans, whose items have "
            "a resource and a list scopeSpans."
        ) from None
    return batch


def _add(
    batch: otlp.OtlpBatch, written: Any, resource: dict[str, Any], fields: dict[str, Any]
) -> None:
    try:
        span = _span(written, resource, batch.records)
    except otlp.BadSpan as reason:
        batch.rejected[str(reason)] += 1
    except MISSHAPEN:
        batch.rejected["one of its fields has the wrong type"] += 1
    else:
        batch.spans.append(apply_conventions(span, fields))


def _span(written: dict[str, Any], resource: dict[str, Any], records: RecordCounter) -> Span:
    events, links = items_of(written, "events"), items_of(written, "links")
    records.add(len(events) + len(links))
    status = written.get("status") or {}
    span = Span(
        otlp.required_id(id_of(written.get("traceId")), otlp.TRACE_ID_BYTES, "trace id"),
        otlp.required_id(id_of(written.get("spanId")), otlp.SPAN_ID_BYTES, "span id"),
        otlp.parent_id(id_of(written.get("parentSpanId"))),
        written.get("name") or None,
        start_ns=integer_of(written.get("startTimeUnixNano") or 0) or None,
        end_ns=integer_of(written.get("endTimeUnixNano") or 0) or None,
        status=_status(str(status.get("code"))),
        attributes=attributes_of(items_of(written, "attributes")),
        resource=resource,
    )
    if span.status is SpanStatus.ERROR:
        span.error = status.get("message") or None
    for event in events:
        time, attributes = event.get("timeUnixNano") or 0, items_of(event, "attributes")
        name = event.get("name") or ""
        span.events.append(
            SpanEvent(name=name, time_ns=integer_of(time), attributes=attributes_of(attributes))
        )
    if links:
        span.attributes[otlp.LINKS] = [
            {
                "trace_id": id_of(link.get("traceId")).hex(),
                "span_id": id_of(link.get("spanId")).hex(),
            }
            for link in links
        ]
    return span


def id_of(written: Any) -> bytes:
    """Decode an id from hexadecimal, or from the padded base64 of protobuf's JSON printer."""
    text = written or ""
    try:
        return b64decode(text, validate=True) if text.endswith("=") else bytes.fromhex(text)
    except ValueError:
        raise otlp.BadSpan("one of its ids is not hexadecimal") from None


def integer_of(written: Any) -> int:
    """Parse an integer exactly. A float would lose the nanoseconds."""
    number = Decimal(written)
    if number.adjusted() > 30:
        raise OverflowError
    return int(number)


def _status(code: str) -> SpanStatus:
    found = otlp.STATUSES.get(int(code)) if code.isdecimal() else _STATUS_NAMES.get(code)
    return found or SpanStatus.UNSET


def items_of(parent: dict[str, Any], key: str) -> list[Any]:
    """Return the list under a key, which may be left out. Raises TypeError for another value."""
    items = parent.get(key)
    if items is None:
        return []
    if not isinstance(items, list):
        raise TypeError
    return items


def attributes_of(pairs: list[Any]) -> dict[str, Any]:
    """Return a list of attributes as a dictionary."""
    return {str(pair.get("key") or ""): value_of(pair.get("value") or {}) for pair in pairs}


def value_of(value: dict[str, Any]) -> Any:
    """Return an AnyValue as a JSON value."""
    for slot, written in value.items():
        if written is not None and slot in _READERS:
            return _READERS[slot](written)
    return None


_READERS: dict[str, Callable[[Any], Any]] = {
    "stringValue": str,
    "bytesValue": str,
    "boolValue": lambda written: written in (True, "true"),
    "intValue": integer_of,
    "doubleValue": lambda written: otlp.double(float(written)),
    "arrayValue": lambda written: [value_of(item or {}) for item in items_of(written, "values")],
    "kvlistValue": lambda written: attributes_of(items_of(written, "values")),
}
