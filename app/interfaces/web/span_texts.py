"""A span's input or output, laid out for reading."""

import json
from dataclasses import dataclass
from typing import Any

from app.core.text import storable


@dataclass(frozen=True)
class Passage:
    # Who speaks, in a conversation.
    role: str | None
    text: str


def passages(text: str) -> list[Passage]:
    """A conversation by its turns, other JSON indented, and anything else as it is."""
    try:
        value = storable(json.loads(text)) if text.lstrip()[:1] in ("[", "{") else text
        turns = value["messages"] if isinstance(value, dict) and [*value] == ["messages"] else value
        if isinstance(turns, list) and turns and all(map(_is_turn, turns)):
            return [Passage(turn["role"], _said(turn)) for turn in turns]
        return [Passage(None, _laid_out(value))]
    except (ValueError, RecursionError):
        return [Passage(None, text)]


def _is_turn(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("role"), str)


def _said(turn: dict[str, Any]) -> str:
    """Whatever is not plain text, such as a tool call, stays JSON."""
    said = {key: value for key, value in turn.items() if key != "role" and value is not None}
    content = said.pop("content" if "content" in said else "parts", [])
    parts = [_text_of(part) for part in (content if isinstance(content, list) else [content])]
    return "\n".join([*parts, *([_laid_out(said)] if said else [])])


def _text_of(part: Any) -> str:
    if isinstance(part, dict) and part.get("type") == "text":
        part = part.get("text", part.get("content", part))
    return _laid_out(part)


def _laid_out(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
