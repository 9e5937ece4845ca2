"""Reads CSV, with commas, semicolons, tabs or bars between its cells."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TextIO

from app.integrations.file_parsing.records import DamagedRecord, ParsedRecord

_SEPARATORS = ",;\t|"
# Room for a title, notes and Excel's "sep=;" above the header.
_HEADER_WITHIN = 30
_LARGEST_ROW = 16 * 2**20
_SPACE_AND_QUOTE = re.compile(' +"')


class CsvTable:
    """The header and the rows of a CSV stream.

    The header is the first early line that `is_header` accepts. If there is none, an early row
    stands in for it, so that an error can name the columns.
    """

    def __init__(self, stream: TextIO, is_header: Callable[[Sequence[str]], bool]) -> None:
        csv.field_size_limit(_LARGEST_ROW)
        self._lines = _Lines(stream)
        self.separator, self.header, self._padded = self._find_header(is_header)
        self._strict = self._reader(self._lines)

    def __iter__(self) -> Iterator[ParsedRecord | DamagedRecord]:
        """Yield each row as a list of cells, without empty rows and repeated headers."""
        header = [name.strip() for name in self.header]
        while True:
            line = self._lines.start_row()
            try:
                cells = self._read_row(line)
            except StopIteration:
                return
            except csv.Error:
                yield DamagedRecord(
                    line,
                    "has a quote that is not closed where the cell ends, or is longer than "
                    f'{_LARGEST_ROW // 2**20} MiB. Inside a quoted cell, write a quote as ""',
                )
                self._lines.return_to(line + 1)
                continue
            bare = [cell.strip() for cell in cells]
            if any(bare[len(header) :]):
                yield DamagedRecord(
                    line,
                    f"has {len(cells)} cells, but the header has {len(header)}. "
                    f"Put double quotes around text that contains {self.separator!r}",
                )
            elif any(bare) and [bare[0].lstrip("\ufeff"), *bare[1:]] != header:
                yield ParsedRecord(line, bare if self._padded else cells)

    def _read_row(self, line: int) -> list[str]:
        """Read one row. Spaces outside the quotes of a quoted cell are no part of the cell."""
        with suppress(csv.Error):
            cells = next(self._strict)
            if self.separator == "\t" or not any(map(_SPACE_AND_QUOTE.match, cells)):
                return cells
        self._lines.return_to(line)
        # This finds where the row ends, but keeps the spaces and forgives stray quotes.
        next(csv.reader(self._lines, delimiter=self.separator, skipinitialspace=True))
        mark = re.escape(self.separator)
        cell = rf' *+("(?:[^"]++|"")*+") *+(?=[{mark}\r\n]|\Z)|([^{mark}]++)'
        return next(self._reader([re.sub(cell, r"\1\2", self._lines.row_text())]))

    def _reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self.separator, strict=True, skipinitialspace=self._padded
        )

    def _find_header(
        self, is_header: Callable[[Sequence[str]], bool]
    ) -> tuple[str, list[str], bool]:
        fallback: tuple[str, list[str], bool] = (",", [], False)
        with suppress(csv.Error):
            for line in islice(filter(str.strip, self._lines), _HEADER_WITHIN):
                for separator in _SEPARATORS:
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    # A file written as "a, b" has padding around its cells, and no other has.
                    reading = (separator, cells, f"{separator} " in line)
                    if is_header(cells):
                        return reading
                    if len(fallback[1]) < min(len(cells), 2):
                        fallback = reading
        return fallback


class _Lines:
    """Remembers a row's lines, so that those which a stray quote swallowed can be read again."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._again: deque[str] = deque()
        self._row: list[str] = []
        self._row_line, self._row_size = 1, 0

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else self._read_line()
        if not line:
            raise StopIteration
        self._row.append(line)
        # Each line also costs memory of its own.
        self._row_size += len(line) + 50
        if self._row_size > _LARGEST_ROW:
            raise csv.Error
        return line

    def start_row(self) -> int:
        self._row_line += len(self._row)
        self._row, self._row_size = [], 0
        return self._row_line

    def row_text(self) -> str:
        return "".join(self._row)

    def return_to(self, line: int) -> None:
        self._row_size = 0
        while self._row_line + len(self._row) > line:
            self._again.appendleft(self._row.pop())

    def _read_line(self) -> str:
        line = rest = self._stream.readline(_LARGEST_ROW)
        while len(rest) == _LARGEST_ROW and rest[-1] not in "\r\n":
            rest = self._stream.readline(_LARGEST_ROW)
        return line.rstrip("\x1a")
