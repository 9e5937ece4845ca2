"""Puts any JSON value into a spreadsheet's cell as harmless text, and gets it back."""

import json
import re
from contextlib import suppress
from typing import Any

from app.core.nesting import check_depth
from app.integrations.file_parsing import finite_float

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# What XML cannot hold, what it changes, and what Excel takes for an escape.
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")
_JSON, _APOSTROPHE = "json", "apostrophe"


def to_cell(column: str, value: Any, has_types: bool) -> tuple[str, list[str]]:
    """The text, and the marks that undo it. Where cells have types, text needs no apostrophe."""
    text, marks = "" if value is None else value, []
    if not isinstance(text, str) or _FRAGILE.search(text):
        text = _FRAGILE.sub(_escaped, json.dumps(text, ensure_ascii=False))
        marks.append(_JSON)
    if not has_types and _FORMULA.match(text):
        text = f"'{text}"
        marks.append(_APOSTROPHE)
    return text, [f"{column}:{mark}" for mark in marks]


def from_cell(column: str, text: str, marks: list[str]) -> Any:
    """A cell that a person has changed since is taken as it now stands."""
    if f"{column}:{_APOSTROPHE}" in marks:
        text = text.removeprefix("'")
    if f"{column}:{_JSON}" in marks:
        with suppress(ValueError, RecursionError):
            check_depth(value := json.loads(text, parse_constant=str, parse_float=finite_float))
            return value
    return text


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0][0]):04x}{found[0][1:]}".replace("_", "\\u005f")
