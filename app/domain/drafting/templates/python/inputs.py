"""A case's input, in the forms that agents take."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

# The usual names of an input, the likeliest first.
INPUT_NAMES = (
    "input", "question", "query", "message", "text", "request", "prompt", "task", "topic",
    "content", "msg", "q", "goal", "objective",
)  # fmt: skip
HISTORY_NAMES = ("messages", "history", "conversation", "msgs")


def input_name(names: Iterable[str]) -> str | None:
    """Return the name that stands for the input, such as `question` or `user_query`."""
    ranks = {
        name: (not name.startswith("user_"), INPUT_NAMES.index(word), name != word)
        for name in names
        if (word := name.lower().rpartition("_")[2]) in INPUT_NAMES
        and not name.lower().startswith(("system", "error"))
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def is_history(name: str) -> bool:
    """Return whether a parameter's name suggests a list of messages."""
    return name.lower().endswith(HISTORY_NAMES)


def is_chat(value: Any) -> bool:
    """Return whether a value is a list of messages."""
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(each, dict) and "role" in each for each in value)


def as_text(value: Any) -> str:
    """Return a text as it is, a single message's content, or else JSON."""
    if is_chat(value) and len(value) == 1:
        value = value[0].get("content")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_messages(value: Any) -> list[Any]:
    """Return a value as messages. The list is always new, since agents append to it."""
    return list(value) if is_chat(value) else [{"role": "user", "content": as_text(value)}]


def split_input(case_input: Any, fields: Iterable[str]) -> tuple[Any, dict[str, Any]]:
    """Return the message, and the values that an object gives for the fields of a context."""
    if not isinstance(case_input, dict):
        return case_input, {}
    rest, given = dict(case_input), {}
    for key in ("context", "deps"):
        if isinstance(rest.get(key), dict) and rest[key].keys() <= set(fields):
            given.update(rest.pop(key))
    given.update({key: rest.pop(key) for key in fields if key in rest})
    if len(rest) == 1 and (given or input_name(rest) or "messages" in rest):
        return rest.popitem()[1], given
    return rest or case_input, given
