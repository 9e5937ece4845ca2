"""Refuses a request of millions of tiny parts, each of which takes far more memory than bytes."""

import re
from functools import cache

from google.protobuf.descriptor import Descriptor
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from app.core.errors import TooLarge
from app.core.nesting import DEEPEST

# Real spans reach the limit in bytes before any of these.
MOST_RECORDS = 250_000
MOST_PARTS = 2_000_000
MOST_JSON_VALUES = 5_000_000
_MOST_FIELDS = 3 * MOST_PARTS
# The parser takes this many parts in its stride, so usual batches are not gone over twice.
_FEW_PARTS = 1_000_000
# The bytes with which a part can begin: the tags of the fields that list messages.
_PART_TAGS = bytes(
    number << 3 | 2 | more for number in (1, 2, 3, 4, 9, 11, 13) for more in (0, 128)
)
_VARINT, _LENGTH_DELIMITED = 0, 2
# The bytes with which array_value or kvlist_value can begin. Without one, an attribute is flat.
_LIST_TAG = re.compile(rb"[\x2a\x32\xaa\xb2]")
_FIXED_BYTES = {1: 8, 5: 4}


class Records:
    """Counts a request's spans, events and links, before they are built."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, count: int) -> None:
        self._count += count
        if self._count > MOST_RECORDS:
            raise TooLarge(
                f"A request holds at most {MOST_RECORDS:,} spans, events and links. "
                "Send smaller batches."
            )


def check_protobuf(body: bytes) -> None:
    """Raises TooLarge. What is malformed is left to the parser."""
    if len(body) > 2 * _FEW_PARTS and sum(map(body.count, _PART_TAGS)) > _FEW_PARTS:
        _Census(body).count(ExportTraceServiceRequest.DESCRIPTOR, 0, len(body), DEEPEST)


class _Census:
    """Steps over the wire format, and builds nothing."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._spans, self._parts, self._fields = Records(), 0, 0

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
                if inner is Span.DESCRIPTOR:
                    self._spans.add(1)
                if inner is KeyValue.DESCRIPTOR and not _LIST_TAG.search(body, at, at + size):
                    at += size
                    continue
                if size and at + size <= end:
                    self.count(inner, at, at + size, depth_left - 1)
            at += size


@cache
def _inner_messages(message: Descriptor) -> dict[int, tuple[Descriptor, bool]]:
    """By field number, each with whether it is a list."""
    return {
        it.number: (it.message_type, it.is_repeated) for it in message.fields if it.message_type
    }


def _varint(body: bytes, at: int, end: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for position, byte in enumerate(body[at : min(at + 10, end)]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value, at + position + 1
    return value, end
