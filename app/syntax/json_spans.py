"""Where values stand in JSON text, which must be valid."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class TextRange:
    """The start and end of a piece of text, in characters."""

    start: int
    end: int


def json_children(source: str, start: int) -> Iterator[tuple[str, TextRange]]:
    """Yield the key and range of each member of the object or list at `start`."""
    is_object, position, index = source[start] == "{", _skip(source, start + 1), 0
    while source[position] not in "]}":
        key = str(index)
        if is_object:
            key, position = _DECODER.raw_decode(source, position)
            position = _skip(source, position)
        _, end = _DECODER.raw_decode(source, position)
        yield key, TextRange(position, end)
        position, index = _skip(source, end), index + 1


def locate_in_json(source: str, keys: Sequence[str]) -> TextRange:
    """Return the range of the value under these keys. A list's keys are its indexes."""
    span = TextRange(len(source) - len(source.lstrip()), len(source.rstrip()))
    for key in keys:
        span = dict(json_children(source, span.start))[key]
    return span


def _skip(source: str, position: int) -> int:
    gap = _GAP.match(source, position)
    return gap.end() if gap else position
