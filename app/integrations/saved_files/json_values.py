"""JSON values, one after another or in a list, read through a window of bounded size.

Streaming parsers stop for good at the first fault, know no lines, and refuse NaN. So this lets
the standard parser take each value that fits the window, and only steps into those that do not.
"""

import json
import re
from collections.abc import Iterator
from math import inf, isfinite
from typing import Any, TextIO

from app.core.nesting import DEEPEST, check_depth
from app.integrations.saved_files.long_list import LongList
from app.integrations.saved_files.records import Damaged, Record
from app.integrations.saved_files.window import Window

# In characters. Parsed, a value takes up to twenty times as many bytes.
LARGEST_WHOLE = 4 * 2**20
LARGEST_TEXT = 16 * 2**20
_JSON_START = re.compile(r"(?:\s*(?:#|//|```)[^\n]*\n)*[\s\x1e]*(?:\[\s*)?(?:\{|\]\s*\Z)")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\ufeff\x00\x1a\x1e]+|(?:#|//|```)[^\n]*)*")
_SPACE = re.compile(r"\s*")
# A value that the window cut off fails within this of the window's end, unless in a string.
_LONGEST_TOKEN = 32


class ListTooLong(Exception):
    pass


class _TooLarge(Exception):
    pass


def starts_as_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def read_json_values(
    stream: TextIO, largest_whole: int = LARGEST_WHOLE, longest_list: float = inf
) -> Iterator[Record | Damaged]:
    """A list that is larger than `largest_whole` comes as a LongList, or raises ListTooLong."""
    window = Window(stream)
    parser = _Parser(window, largest_whole, longest_list)
    while window.skip(_BETWEEN_VALUES):
        line, indent = window.line(), window.indent()
        try:
            yield Record(line, parser.record())
            continue
        except RecursionError:
            problem = f"is nested over {DEEPEST} deep"
        except _TooLarge:
            problem = f"holds over {LARGEST_TEXT // 2**20} MiB outside any list"
        except json.JSONDecodeError as error:
            fault = window.line() + window.text.count("\n", window.position, error.pos)
            place = f" in line {fault}" if fault > line + 1 else ""
            problem = f"is not valid JSON: {error.msg.removesuffix(' at')}{place}"
        except ValueError as error:
            problem = f"is not valid JSON: {error}"
        if indent is None:
            problem += "; the rest of that line is lost with it"
        yield Damaged(line, problem)
        # Objects inside the damaged one are indented further than its neighbours.
        window.skip_to(re.compile(rf"\n(?=[ \t]{{0,{indent or 0}}}[{{\[])"))


class _Parser:
    def __init__(self, window: Window, largest_whole: int, longest_list: float) -> None:
        self._window, self._largest_whole, self._longest_list = window, largest_whole, longest_list
        self._decoder = json.JSONDecoder(parse_constant=lambda _: None, parse_float=finite)
        self._held = 0

    def record(self) -> Any:
        self._held = 0
        return self._value(DEEPEST)[0]

    def _value(self, depth: int) -> tuple[Any, bool]:
        """Also says whether the value was too large to be read whole."""
        first = self._window.skip(_SPACE)
        limit = LARGEST_TEXT if first == '"' else self._largest_whole
        try:
            return self._whole(limit, depth), False
        except _TooLarge:
            if first not in "[{":
                raise
        if not depth:
            raise RecursionError
        return (self._list if first == "[" else self._object)(depth - 1), True

    def _whole(self, limit: int, depth: int) -> Any:
        window = self._window
        while True:
            try:
                value, end = self._decoder.raw_decode(window.text, window.position)
                break
            except json.JSONDecodeError as error:
                near_end = error.pos > len(window.text) - _LONGEST_TOKEN
                if window.at_end or not (near_end or error.msg.startswith("Unterminated")):
                    raise
                if window.ahead() >= limit:
                    raise _TooLarge from None
                window.fill(min(window.ahead() * 4, limit))
        # Counting brackets is far quicker than the walk, and nearly always enough.
        if sum(window.text.count(bracket, window.position, end) for bracket in "[{") > depth:
            check_depth(value, depth)
        self._held += end - window.position
        if self._held > LARGEST_TEXT:
            raise _TooLarge
        window.position = end
        return value

    def _list(self, depth: int) -> LongList:
        items = LongList()
        while self._expect("[,]") != "]":
            held = self._held
            item, is_outline = self._value(depth)
            items.append(item, is_outline)
            if len(items) > self._longest_list:
                raise ListTooLong
            if not is_outline:
                self._held = held
        return items

    def _object(self, depth: int) -> dict[str, Any]:
        members = {}
        while self._expect("{,}") != "}":
            key = self._value(0)[0]
            self._expect(":")
            members[str(key)] = self._value(depth)[0]
        return members

    def _expect(self, marks: str) -> str:
        window = self._window
        mark = window.skip(_SPACE)
        if not mark or mark not in marks:
            raise json.JSONDecodeError("Expecting a delimiter", window.text, window.position)
        window.position += 1
        return mark


def finite(digits: str) -> float:
    if not isfinite(number := float(digits)):
        raise ValueError(f"{digits[:20]} is too large a number")
    return number
