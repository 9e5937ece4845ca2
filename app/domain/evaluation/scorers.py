"""Scorers give an output a number from 0 to 1."""

import json
import unicodedata
from collections.abc import Callable
from typing import Any

from app.core.text import as_text

Scorer = Callable[[Any, Any], float]


def exact(output: Any, expected: Any) -> float:
    """Ignores only surrounding space. A CSV has no types, so the text 3 equals the number 3."""
    if isinstance(output, str) and isinstance(expected, str):
        return float(_trimmed(output) == _trimmed(expected))
    return float(_canonical(output) == _canonical(expected))


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def _canonical(value: Any) -> str:
    try:
        return json.dumps(json.loads(as_text(value), parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return as_text(value)


def _number(digits: str) -> float:
    number = float(digits)
    return int(number) if number.is_integer() else number


SCORERS: dict[Any, Scorer] = {"exact": exact, None: exact}
