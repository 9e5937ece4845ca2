"""Reads JSON values, one after another or in a list, from text of any size.

A streaming parser such as ijson stops for good at the first fault, reports no lines, and refuses
NaN. So the standard parser takes each value that fits a buffer, and this module steps into those
that do not.
"""

import json
import pickle
import re
import tempfile
import weakref
from collections.abc import Iterator
from math import inf, isfinite
from typing import Any, TextIO

from app.core.nesting import DEEPEST, check_depth
from app.core.text import as_text
from app.integrations.file_parsing.records import DamagedRecord, ParsedRecord

_LONGEST_KEPT = 2**20 + 2**10
_AHEAD = 2**16
_DEEPEST_INDENT = 64
# In characters. Parsed, a value takes up to twenty times as many bytes.
LARGEST_WHOLE = 4 * 2**20
LARGEST_TEXT = 16 * 2**20
_JSON_START = re.compile(r"(?:\s*(?:#|//|```)[^\n]*\n)*[\s\x1e]*(?:\[\s*)?(?:\{|\]\s*\Z)")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]\ufeff\x00\x1a\x1e]+|(?:#|//|```)[^\n]*)*")
_SPACE = re.compile(r"\s*")
# A value that the buffer cut off fails within this of the buffer's end, unless in a string.
_LONGEST_TOKEN = 32


class LongList:
    """A JSON list that is too long for memory, and keeps its items in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length = 0
        # Items with long lists of their own are mere outlines, and cannot be pickled.
        self._outlines: dict[int, Any] = {}

    def append(self, item: Any, is_outline: bool) -> None:
        """Add an item. An outline is an item that holds long lists of its own."""
        if is_outline:
            self._outlines[self._length] = item
        else:
            pickle.dump(item, self._file)
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        position = 0
        for index in range(self._length):
            if index in self._outlines:
                yield self._outlines[index]
            else:
                self._file.seek(position)
                item = pickle.load(self._file)
                position = self._file.tell()
                yield item


def fully_loaded(value: Any) -> Any:
    """Return the value with each LongList in it loaded as a plain list."""
    if isinstance(value, dict):
        return {key: fully_loaded(item) for key, item in value.items()}
    return [fully_loaded(item) for item in value] if isinstance(value, LongList) else value


def truncated(value: Any) -> Any:
    """Return the value with long lists and texts cut to a little over what can be stored."""
    if isinstance(value, dict):
        return {truncated(key): truncated(item) for key, item in value.items()}
    if isinstance(value, list):
        return [truncated(item) for item in value]
    if not isinstance(value, LongList):
        return value[:_LONGEST_KEPT] if isinstance(value, str) else value
    head, size = [], 0
    for item in value:
        head.append(truncated(item))
        if (size := size + len(as_text(head[-1])) + 2) > _LONGEST_KEPT:
            break
    return head


class _TextBuffer:
    """The part of a long text that is in memory, and a position in it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.text, self.position, self.at_end = "\n", 1, False
        self._line, self._counted = 1, 1

    def ahead(self) -> int:
        return len(self.text) - self.position

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def indent(self) -> int | None:
        """Return the position's indent, or None if more than list marks precede it in its line."""
        before = self.text[max(self.position - _DEEPEST_INDENT, 0) : self.position]
        _, line_break, indent = before.rpartition("\n")
        return len(indent) if line_break and not indent.strip(" \t[,") else None

    def fill(self, ahead: int) -> None:
        """Drop what has been read, and read on until so many characters lie ahead."""
        self.line()
        wanted = max(ahead - self.ahead(), 0)
        more = self._stream.read(wanted)
        kept = min(self.position, _DEEPEST_INDENT)
        self.text = self.text[self.position - kept :] + more
        self.position = self._counted = kept
        self.at_end = len(more) < wanted

    def skip(self, gap: re.Pattern[str]) -> str:
        """Moves past the gap. Returns the next character, which is empty at the end."""
        while True:
            if self.ahead() < _AHEAD and not self.at_end:
                self.fill(2 * _AHEAD)
            if found := gap.match(self.text, self.position):
                self.position = found.end()
            if self.ahead() >= _AHEAD // 2 or self.at_end:
                return self.text[self.position : self.position + 1]

    def skip_to(self, mark: re.Pattern[str]) -> None:
        """Moves past the next match, or to the end."""
        while not (found := mark.search(self.text, self.position)) and not self.at_end:
            self.position = max(self.position, len(self.text) - 2 * _DEEPEST_INDENT)
            self.fill(2 * _AHEAD)
        self.position = found.end() if found else len(self.text)


class ListTooLong(Exception):
    """A list has more items than the caller allows."""


class _TooLarge(Exception):
    pass


def starts_as_json(text: str) -> bool:
    """Return whether text begins with a JSON object or a list of them, after any comments."""
    return bool(_JSON_START.match(text))


def read_json_values(
    stream: TextIO, largest_whole: int = LARGEST_WHOLE, longest_list: float = inf
) -> Iterator[ParsedRecord | DamagedRecord]:
    """Yield each top-level value, or each item of a top-level list.

    A list inside one that takes over `largest_whole` characters comes as a LongList. If that has
    over `longest_list` items, ListTooLong is raised.
    """
    buffer = _TextBuffer(stream)
    parser = _Parser(buffer, largest_whole, longest_list)
    while buffer.skip(_BETWEEN_VALUES):
        line, indent = buffer.line(), buffer.indent()
        try:
            yield ParsedRecord(line, parser.record())
            continue
        except RecursionError:
            problem = f"is nested over {DEEPEST} deep"
        except _TooLarge:
            problem = f"holds over {LARGEST_TEXT // 2**20} MiB outside any list"
        except json.JSONDecodeError as error:
            fault = buffer.line() + buffer.text.count("\n", buffer.position, error.pos)
            place = f" in line {fault}" if fault > line + 1 else ""
            problem = f"is not valid JSON: {error.msg.removesuffix(' at')}{place}"
        except ValueError as error:
            problem = f"is not valid JSON: {error}"
        if indent is None:
            problem += "; the rest of that line is lost with it"
        yield DamagedRecord(line, problem)
        # Objects inside the damaged one are indented further than its neighbours.
        buffer.skip_to(re.compile(rf"\n(?=[ \t]{{0,{indent or 0}}}[{{\[])"))


class _Parser:
    def __init__(self, buffer: _TextBuffer, largest_whole: int, longest_list: float) -> None:
        self._buffer, self._largest_whole, self._longest_list = buffer, largest_whole, longest_list
        self._decoder = json.JSONDecoder(parse_constant=lambda _: None, parse_float=finite_float)
        self._held = 0

    def record(self) -> Any:
        self._held = 0
        return self._value(DEEPEST)[0]

    def _value(self, depth: int) -> tuple[Any, bool]:
        """Return the next value, and whether it was too large to be read whole."""
        first = self._buffer.skip(_SPACE)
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
        buffer = self._buffer
        while True:
            try:
                value, end = self._decoder.raw_decode(buffer.text, buffer.position)
                break
            except json.JSONDecodeError as error:
                near_end = error.pos > len(buffer.text) - _LONGEST_TOKEN
                if buffer.at_end or not (near_end or error.msg.startswith("Unterminated")):
                    raise
                if buffer.ahead() >= limit:
                    raise _TooLarge from None
                buffer.fill(min(buffer.ahead() * 4, limit))
        # Counting brackets is far quicker than the walk, and nearly always enough.
        if sum(buffer.text.count(bracket, buffer.position, end) for bracket in "[{") > depth:
            check_depth(value, depth)
        self._held += end - buffer.position
        if self._held > LARGEST_TEXT:
            raise _TooLarge
        buffer.position = end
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
        buffer = self._buffer
        mark = buffer.skip(_SPACE)
        if not mark or mark not in marks:
            raise json.JSONDecodeError("Expecting a delimiter", buffer.text, buffer.position)
        buffer.position += 1
        return mark


def finite_float(digits: str) -> float:
    """Parse a JSON number, and raise ValueError if it overflows."""
    if not isfinite(number := float(digits)):
        raise ValueError(f"{digits[:20]} is too large a number")
    return number
