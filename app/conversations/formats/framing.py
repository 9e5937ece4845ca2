"""Splits a reply's body into its JSON objects, however the provider frames them."""

import re
import struct
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

import orjson

from app.conversations.formats.fields import JsonObject, objects

# An AWS event starts with its length, its headers' length and a checksum, and ends with another.
_AWS_PRELUDE = struct.Struct(">III")
_AWS_CHECKSUM = 4


def events_in(body: bytes) -> list[JsonObject]:
    """Return the objects of one JSON value, server-sent events, JSON lines or AWS events."""
    if body[:1] == b"\0":
        return [event for payload in _aws_payloads(body) for event in _aws_events(payload)]
    return _parsed(body) or [
        event
        for line in re.split(rb"\r\n?|\n", body)
        for event in _parsed(line.removeprefix(b"data:"))
    ]


def _parsed(document: bytes) -> list[JsonObject]:
    if document.lstrip()[:1] not in (b"{", b"["):
        return []
    try:
        value = orjson.loads(document)
    except orjson.JSONDecodeError:
        # JavaScript escapes half of an emoji that it has cut, which is valid JSON but no text.
        mended = re.sub(rb"\\u[dD][89a-fA-F]..", rb"\\ufffd", document).decode(errors="replace")
        try:
            value = orjson.loads(mended)
        except orjson.JSONDecodeError:
            return []
    return objects(value if isinstance(value, list) else [value])


def _aws_payloads(body: bytes) -> Iterator[bytes]:
    start = 0
    while start + _AWS_PRELUDE.size <= len(body):
        length, headers, _ = _AWS_PRELUDE.unpack_from(body, start)
        yield body[start + _AWS_PRELUDE.size + headers : start + length - _AWS_CHECKSUM]
        start += max(length, _AWS_PRELUDE.size)


def _aws_events(payload: bytes) -> list[JsonObject]:
    """A model's own events come in base64, and those of the Converse API as they are."""
    events = _parsed(payload)
    with suppress(IndexError, KeyError, TypeError, ValueError):
        return _parsed(b64decode(events[0]["bytes"]))
    return events
