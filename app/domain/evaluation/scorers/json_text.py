"""Finds JSON in what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

from app.core.text import after_reasoning

_OPENING_FENCE = re.compile(r"```[A-Za-z5]*\s*")
_CLOSING_FENCE = re.compile(r"\s*(?:```|\Z)")
_START = re.compile(r'\{\s*["}]|\[\s*[-"{\[\d]')
_DECODER = json.JSONDecoder()
# Each failed attempt reads the text again.
_MOST_ATTEMPTS = 200


def parses_as_json(value: Any) -> bool:
    """Return whether a program could parse the whole output. NaN is not JSON."""
    try:
        if isinstance(value, str):
            json.loads(value, parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return value is not None


def read_json(value: Any) -> Any:
    """Return the JSON that is the whole text, or its only fenced block. Else None."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    if opening := _OPENING_FENCE.search(value):
        with suppress(ValueError, RecursionError):
            # The parser finds the end, so a fence inside a string does not close the block.
            parsed, end = _DECODER.raw_decode(value, opening.end())
            closing = _CLOSING_FENCE.match(value, end)
            if closing and "```" not in value[closing.end() :]:
                return parsed
    return None


def json_values_in(value: Any) -> list[Any]:
    """Return the JSON that a text gives: as `read_json` does, or each object and list in prose."""
    if not isinstance(value, str):
        return [value]
    text = after_reasoning(value)
    # An object in the prose beside a fenced block is an example, and no second answer.
    if (whole := read_json(text)) is not None:
        return [whole]
    found: list[Any] = []
    position = 0
    for _ in range(_MOST_ATTEMPTS):
        if not (start := _START.search(text, position)):
            break
        try:
            parsed, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What lies inside a broken object is no answer of its own.
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            break
        else:
            found += [] if parsed in found else [parsed]
    return found
