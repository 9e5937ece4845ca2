"""Lenient access to JSON that someone else wrote: a value of the wrong type counts as absent."""

import json
import re
import struct
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from app.conversations.messages import Role, count

JsonObject = dict[str, Any]

_ROLES = {
    "system": Role.SYSTEM,
    "developer": Role.SYSTEM,
    "assistant": Role.ASSISTANT,
    "model": Role.ASSISTANT,
    "tool": Role.TOOL,
    "function": Role.TOOL,
}
# An AWS event starts with its length, its headers' length and a checksum, and ends with another.
_AWS_PRELUDE = struct.Struct(">III")
_AWS_CHECKSUM = 4


def object_at(value: Any, *keys: str) -> JsonObject:
    """Return the object at a path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[JsonObject]:
    """Return the objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    """Return the value if it is a string, and else an empty one."""
    return value if isinstance(value, str) else ""


def tokens(counts: JsonObject, *names: str) -> int:
    """Return the first of these counts that is above zero, or zero."""
    return next(filter(None, (count(counts.get(name)) for name in names)), 0)


def role_of(message: JsonObject) -> Role:
    """Return a message's role. An unknown one counts as the user's."""
    return _ROLES.get(string(message.get("role")), Role.USER)


def text_of(content: Any) -> str:
    """Return the text of a message's content: a string, a part, or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return json.dumps(content)
    for key in ("text", "refusal"):
        if isinstance(content.get(key), str):
            return str(content[key])
    kind = string(content.get("type"))
    for medium in ("image", "audio", "video", "file", "document"):
        if medium in kind or (not kind and medium in content):
            return f"[{medium}]"
    return "" if kind else json.dumps(content.get("json", content), ensure_ascii=False)


def arguments_of(value: Any) -> Any:
    """Return a tool call's arguments, parsed where they came as JSON text."""
    if not isinstance(value, str):
        return {} if value is None else value
    try:
        return json.loads(value or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        return value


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
    """Return a payload's events. A model's own come in base64, and the Converse API's plain."""
    events = _parsed(payload)
    with suppress(IndexError, KeyError, TypeError, ValueError):
        return _parsed(b64decode(events[0]["bytes"]))
    return events
