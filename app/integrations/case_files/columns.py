"""Recognises the columns of a case file by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from app.core.errors import InvalidInput
from app.core.text import normalise, shorten

# The first name of each is the proper one, and wins over the others.
_INPUT = (
    "input", "inputs", "input text", "user input", "text", "question", "query", "prompt",
    "message", "ticket", "request", "utterance", "sentence",
)  # fmt: skip
_EXPECTED = (
    "expected", "expected output", "expected answer", "label", "answer", "output", "outputs",
    "target", "reference", "ground truth", "gold", "ideal", "category", "class", "intent", "queue",
)  # fmt: skip
_GROUP = ("group", "group id")


@dataclass(frozen=True)
class Columns:
    input: int
    expected: int
    group: int | None


def is_header(names: Sequence[str]) -> bool:
    plain = {_plain(name) for name in names}
    return not plain.isdisjoint(_INPUT) and not plain.isdisjoint(_EXPECTED)


def recognise(names: Sequence[str], where: str) -> Columns:
    input_column, expected = _find(names, _INPUT, where), _find(names, _EXPECTED, where)
    if input_column is None or expected is None:
        found = shorten(", ".join(name.strip() for name in names if name.strip()), 160)
        raise InvalidInput(
            f"{where} needs one column named `input` and one named `expected` (or text and "
            f"label, or question and answer). It has: {found}."
        )
    return Columns(input_column, expected, _find(names, _GROUP, where))


def unused_columns(names: Sequence[str], columns: Columns, file_name: str) -> list[str]:
    """A remark, since such a column may be context that the agent should have had."""
    used = (columns.input, columns.expected, columns.group)
    unused = [
        name.strip()
        for index, name in enumerate(names)
        if index not in used and _plain(name) not in ("", "id")
    ]
    if not unused:
        return []
    return [
        f"The agent gets only `{names[columns.input].strip()}` from {file_name}, and not "
        f"{shorten(', '.join(unused), 160)}. For more, use JSONL with an object as `input`."
    ]


def _find(names: Sequence[str], usual: tuple[str, ...], where: str) -> int | None:
    plain = [_plain(name) for name in names]
    proper = [
        index for index, name in enumerate(plain) if name.startswith(usual[0]) and name in usual
    ]
    matches = proper or [index for index, name in enumerate(plain) if name in usual]
    if len(matches) > 1:
        rivals = " and ".join(f"`{names[index].strip()}`" for index in matches)
        raise InvalidInput(
            f"{where} has {rivals}, and Ratchet cannot tell which to use. "
            f"Name the right one `{usual[0]}`, and no other."
        )
    return matches[0] if matches else None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", normalise(name)).strip()
