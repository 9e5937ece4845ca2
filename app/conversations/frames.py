"""A reply's body as JSON events that can be changed, and written again in the same framing."""

import json
import re
import struct
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from app.conversations.formats.fields import JsonObject, object_at, objects

# One line of a stream, with the `event:` line that names it.
_LINE = re.compile(rb"((?:event:[^\r\n]*(?:\r\n?|\n))?(?:data: ?)?)([^\r\n]*)(\r\n?|\n|\Z)")
_AWS_LENGTHS, _AWS_CHECKSUM = struct.Struct(">II"), struct.Struct(">I")
_AWS_PRELUDE = _AWS_LENGTHS.size + _AWS_CHECKSUM.size


@dataclass(frozen=True)
class _Frame:
    raw: bytes
    payload: bytes
    # Puts another payload into the same frame.
    wrap: Callable[[bytes], bytes]


class ReplyBody:
    """One JSON value, server-sent events, JSON lines or AWS events.

    Change `events` in place, and empty an event to leave it out. The others keep their bytes.
    """

    def __init__(self, body: bytes) -> None:
        self._frames = [(frame, _parsed(frame.payload)) for frame in _frames(body)]
        self.events: list[JsonObject] = [
            event
            for _, value in self._frames
            for event in objects(value if isinstance(value, list) else [value])
        ]

    @property
    def unread(self) -> bytes:
        """The parts that are no JSON."""
        return b"".join(frame.raw for frame, value in self._frames if value is None)

    def encoded(self) -> bytes:
        """Return the body with the changes to its events."""
        pieces = []
        for frame, value in self._frames:
            if value == _parsed(frame.payload):
                pieces.append(frame.raw)
            elif value:
                kept = [each for each in value if each] if isinstance(value, list) else value
                pieces.append(frame.wrap(json.dumps(kept, separators=(",", ":")).encode()))
        return b"".join(pieces)


def _parsed(payload: bytes) -> Any:
    try:
        value = json.loads(payload.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _frames(body: bytes) -> Iterator[_Frame]:
    if body[:1] == b"\0":
        yield from _aws_frames(body)
    elif _parsed(body) is not None:
        yield _Frame(body, body, lambda payload: payload + b"\n")
    else:
        for line in _LINE.finditer(body):
            yield _Frame(line[0], line[2], partial(_between, line[1], line[3]))


def _between(before: bytes, after: bytes, payload: bytes) -> bytes:
    return before + payload + after


def _aws_frames(body: bytes) -> Iterator[_Frame]:
    start = 0
    while start + _AWS_PRELUDE <= len(body):
        length, header_length = _AWS_LENGTHS.unpack_from(body, start)
        raw = body[start : start + max(length, _AWS_PRELUDE)]
        headers = raw[_AWS_PRELUDE : _AWS_PRELUDE + header_length]
        payload = raw[_AWS_PRELUDE + header_length : -_AWS_CHECKSUM.size]
        try:
            # A model's own events come in base64, and the Converse API's plain.
            payload, is_wrapped = b64decode(object_at(_parsed(payload))["bytes"]), True
        except (KeyError, TypeError, ValueError):
            is_wrapped = False
        yield _Frame(raw, payload, partial(aws_frame, headers, is_wrapped=is_wrapped))
        start += len(raw)


def aws_frame(headers: bytes, payload: bytes, *, is_wrapped: bool = False) -> bytes:
    """Return one message of an AWS event stream."""
    if is_wrapped:
        payload = json.dumps({"bytes": b64encode(payload).decode()}).encode()
    length = _AWS_PRELUDE + len(headers) + len(payload) + _AWS_CHECKSUM.size
    frame = _AWS_LENGTHS.pack(length, len(headers))
    frame += _AWS_CHECKSUM.pack(zlib.crc32(frame)) + headers + payload
    return frame + _AWS_CHECKSUM.pack(zlib.crc32(frame))
