"""What OTLP's JSON and protobuf encodings share: the result, ids, and the limits on a request.

The limits refuse millions of tiny parts, each of which takes far more memory than bytes.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import cache

from google.protobuf.descriptor import Descriptor
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from app.core.errors import TooLarge
from app.core.nesting import DEEPEST
from app.integrations.file_parsing import truncated
from app.integrations.trace_formats.span import Span, SpanEvent, SpanStatus

# Real spans reach the limit in bytes before any of these.
MOST_RECORDS = 250_000
MOST_PARTS = 2_000_000
MOST_JSON_VALUES = 5_000_000
_MOST_FIELDS = 3 * MOST_PARTS
# Up to this many parts are safe to parse, so usual batches skip the exact count.
_FEW_PARTS = 1_000_000
# The bytes with which a part can begin: the tags of the fields that list messages.
_PART_TAGS = bytes(
    number << 3 | 2 | more for number in (1, 2, 3, 4, 9, 11, 13) for more in (0, 128)
)
_VARINT, _LENGTH_DELIMITED = 0, 2
# The bytes with which array_value or kvlist_value can begin. Without one, an attribute is flat.
_LIST_TAG = re.compile(rb"[\x2a\x32\xaa\xb2]")
_FIXED_BYTES = {1: 8, 5: 4}
STATUSES = {1: SpanStatus.OK, 2: SpanStatus.ERROR}
TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
SCOPE_NAME = "otel.scope.name"
LINKS = "otel.links"
_OWN_FIELDS = {it.name for it in fields(Span)} - {"resource", "status", "kind", "events"}


class RecordCounter:
    """Counts a request's spans, events and links before they are built."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, count: int) -> None:
        """Count more records. Raises TooLarge past the limit."""
        self._count += count
        if self._count > MOST_RECORDS:
            raise TooLarge(
                f"A request holds at most {MOST_RECORDS:,} spans, events and links. "
                "Send smaller batches."
            )


def check_protobuf(body: bytes, request: Descriptor = ExportTraceServiceRequest.DESCRIPTOR) -> None:
    """Raise TooLarge if a request has too many parts. Malformed ones are left to the parser."""
    # The tags are those of traces, so a large request of logs is always counted.
    is_of_traces = request is ExportTraceServiceRequest.DESCRIPTOR
    if len(body) > 2 * _FEW_PARTS and (
        not is_of_traces or len(body) - len(body.translate(None, _PART_TAGS)) > _FEW_PARTS
    ):
        _PartCounter(body).count(request, 0, len(body), DEEPEST)


class _PartCounter:
    """Counts a request's parts in the wire format, without building them."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._spans, self._parts, self._fields = RecordCounter(), 0, 0

    def count(self, message: Descriptor, at: int, end: int, depth_left: int) -> None:
        body, inner_messages = self._body, _inner_messages(message)
        while at < end - 1:
            self._fields += 1
            if self._fields > _MOST_FIELDS or self._parts > MOST_PARTS:
                raise TooLarge(
                    f"A request holds at most {MOST_PARTS:,} attributes and other parts. "
                    "Send smaller batches."
                )
            tag, at = (body[at], at + 1) if body[at] < 0x80 else _varint(body, at, end)
            if (wire_type := tag & 7) not in (_VARINT, _LENGTH_DELIMITED) or at == end:
                at += _FIXED_BYTES.get(wire_type, 0)
                continue
            size, at = (body[at], at + 1) if body[at] < 0x80 else _varint(body, at, end)
            if wire_type == _VARINT:
                continue
            if depth_left and (found := inner_messages.get(tag >> 3)):
                inner, is_repeated = found
                self._parts += is_repeated
                if inner is trace_pb2.Span.DESCRIPTOR:
                    self._spans.add(1)
                if inner is KeyValue.DESCRIPTOR and not _LIST_TAG.search(body, at, at + size):
                    at += size
                    continue
                if size and at + size <= end:
                    self.count(inner, at, at + size, depth_left - 1)
            at += size


@cache
def _inner_messages(message: Descriptor) -> dict[int, tuple[Descriptor, bool]]:
    """Return each nested message's type and whether it repeats, by field number."""
    return {
        it.number: (it.message_type, it.is_repeated) for it in message.fields if it.message_type
    }


def _varint(body: bytes, at: int, end: int) -> tuple[int, int]:
    """Return a varint's value and the position after it."""
    value = 0
    for position, byte in enumerate(body[at : min(at + 10, end)]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value, at + position + 1
    return value, end


class BadSpan(Exception):
    """A span that cannot be read. The message is the reason."""


@dataclass
class OtlpBatch:
    """The spans of one export request, and the reasons why others were rejected."""

    spans: list[Span] = field(default_factory=list)
    # How many spans could not be read, by reason.
    rejected: Counter[str] = field(default_factory=Counter)
    records: RecordCounter = field(default_factory=RecordCounter, compare=False)

    def cut_long_texts(self) -> None:
        """Cut texts to a little over what is stored, so that storing still flags them."""
        shared = {id(span.resource): span.resource for span in self.spans}
        resources = {key: truncated(resource) for key, resource in shared.items()}
        for span in self.spans:
            span.resource = resources[id(span.resource)]
            span.events = SpanEvent.all_from_json(truncated(span.events_json))
            for name in _OWN_FIELDS:
                if value := getattr(span, name):
                    setattr(span, name, truncated(value))


def required_id(raw: bytes, size: int, what: str) -> str:
    """Return an id in hexadecimal. Raises BadSpan if it is empty or of the wrong size."""
    if len(raw) == size and any(raw):
        return raw.hex()
    if any(raw):
        raise BadSpan(f"its {what} is not {size} bytes long")
    raise BadSpan(f"it has no {what}")


def parent_id(raw: bytes) -> str | None:
    """Return a parent's id in hexadecimal, or None for a span without a parent."""
    return required_id(raw, SPAN_ID_BYTES, "parent id") if any(raw) else None


def double(number: float) -> float | str:
    """Return a float for JSON, in which NaN and infinity can only be text."""
    return number if math.isfinite(number) else str(number)
