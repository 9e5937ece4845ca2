"""OTLP's protobuf in a file: requests end to end, or each after its length."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.integrations.saved_files.opening import SavedFile
from app.integrations.trace_formats import otlp
from app.integrations.trace_formats.conversion import Item
from app.integrations.trace_formats.exported_otlp import items_of
from app.integrations.trace_formats.row import BadRow

# A request is a series of `resource_spans`: this tag, a length, then a resource or scopes.
_TAG = b"\x0a"
_START = re.compile(rb"(?:[\x00-\x03]...)?\x0a[\x80-\xff]{0,4}[\x01-\x7f][\x0a\x12]", re.DOTALL)
_SCOPE_SPANS_TAG = b"\x12"


def is_protobuf(head: bytes) -> bool:
    """The tag is also a line break, but text has none of the other tags."""
    return bool(_START.match(head)) and _SCOPE_SPANS_TAG in head


def read(file: SavedFile) -> Iterator[tuple[str, Item]]:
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
    """A varint, as written and as a number."""
    written = stream.read(1)
    while written[-1:] >= b"\x80" and len(written) < 5 and (more := stream.read(1)):
        written += more
    return written, sum((byte & 0x7F) << 7 * position for position, byte in enumerate(written))


def _items(request: bytes) -> Iterator[Item]:
    try:
        yield from items_of(otlp.read_protobuf(request))
    except TooLarge:
        yield BadRow("it holds too many spans or attributes for one resource")
    except InvalidInput:
        yield BadRow("it is damaged protobuf")
