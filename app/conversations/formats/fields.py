"""Lenient access to JSON that someone else wrote: a value of the wrong type counts as absent."""

import json
from typing import Any

from app.conversations.messages import Role
from app.conversations.usage import count

JsonObject = dict[str, Any]

_ROLES = {
    "system": Role.SYSTEM,
    "developer": Role.SYSTEM,
    "assistant": Role.ASSISTANT,
    "model": Role.ASSISTANT,
    "tool": Role.TOOL,
    "function": Role.TOOL,
}


def object_at(value: Any, *keys: str) -> JsonObject:
    """Return the object at a path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[JsonObject]:
    """Return the objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def tokens(counts: JsonObject, *names: str) -> int:
    """Return the first of these counts that is above zero, or zero."""
    return next(filter(None, (count(counts.get(name)) for name in names)), 0)


def role_of(message: JsonObject) -> Role:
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
