"""Extracts the user's input and the agent's answer from a span's input and output."""

import json
from typing import Any

_USER = ("user", "human")
_ASSISTANT = ("assistant", "ai", "model")
_INSTRUCTIONS = ("system", "developer")


def asked(text: str) -> Any:
    """Return what the user asked: one message's text, or the turns without system messages."""
    value = _only_argument(_parsed(text))
    turns = [turn for turn in _turns(value) if turn["role"] not in _INSTRUCTIONS]
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    if not turns:
        return value
    return turns if turns[1:] else turns[0]["content"]


def answered(text: str) -> Any:
    """Return the text of the assistant's last message, or the whole output if it has none."""
    value = _parsed(text)
    said = [turn["content"] for turn in _turns(value) if turn["role"] == "assistant"]
    return said[-1] if said else value


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str) if text.lstrip()[:1] in '[{"' else text
    except (ValueError, RecursionError):
        return text


def _only_argument(value: Any) -> Any:
    """Return the argument of a recorded call that had just one, or else the value itself."""
    match value:
        case {"args": list(args), "kwargs": dict(kwargs)} if len(args) + len(kwargs) == 1:
            return next(iter(args or kwargs.values()))
    return value


def _turns(value: Any) -> list[dict[str, str]]:
    if isinstance(value, dict):
        choices = value.get("choices")
        if isinstance(choices, list):
            value = [choice.get("message") for choice in choices if isinstance(choice, dict)]
        else:
            value = value.get("messages", [value])
    return list(filter(None, map(_turn, value))) if isinstance(value, list) else []


def _turn(message: Any) -> dict[str, str] | None:
    if isinstance(message, list) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        return None
    # LangChain wraps a message's fields.
    wrapped = message.get("data") or message.get("kwargs")
    fields = {**message, **wrapped} if isinstance(wrapped, dict) else message
    role, text = fields.get("role") or fields.get("type"), _text(fields)
    if not text or role not in (*_USER, *_ASSISTANT, *_INSTRUCTIONS):
        return None
    role = "user" if role in _USER else "assistant" if role in _ASSISTANT else role
    return {"role": role, "content": text}


def _text(fields: dict[str, Any]) -> str:
    content = fields.get("content") or fields.get("parts")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = [
        part.get("text") or part.get("content")
        for part in content
        if isinstance(part, dict) and str(part.get("type", "text")).endswith("text")
    ]
    return "\n".join(text for text in texts if isinstance(text, str))
