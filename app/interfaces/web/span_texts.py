"""A span's input or output, laid out for reading."""

import json
from dataclasses import dataclass
from typing import Any

from app.core.text import storable


@dataclass(frozen=True)
class Passage:
    """One message of a conversation, or a whole text."""

    # Who speaks, in a conversation.
    role: str | None
    text: str


def passages(text: str) -> list[Passage]:
    """Split a conversation into messages. Other JSON is indented, and text stays as it is."""
    try:
        value = storable(json.loads(text)) if text.lstrip()[:1] in ("[", "{") else text
        messages = value
        if isinstance(value, dict) and [*value] == ["messages"]:
            messages = value["messages"]
        if isinstance(messages, list) and messages and all(map(_is_message, messages)):
            return [Passage(message["role"], _content(message)) for message in messages]
        return [Passage(None, _laid_out(value))]
    except (ValueError, RecursionError):
        return [Passage(None, text)]


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("role"), str)


def _content(message: dict[str, Any]) -> str:
    """Return a message's text. Anything else in it, such as a tool call, stays JSON."""
    fields = {key: value for key, value in message.items() if key != "role" and value is not None}
    content = fields.pop("content" if "content" in fields else "parts", [])
    parts = [_text_of(part) for part in (content if isinstance(content, list) else [content])]
    return "\n".join([*parts, *([_laid_out(fields)] if fields else [])])


def _text_of(part: Any) -> str:
    if isinstance(part, dict) and part.get("type") == "text":
        part = part.get("text", part.get("content", part))
    return _laid_out(part)


def _laid_out(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
