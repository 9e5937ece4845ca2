"""The records of a trace file that is text: a table's rows, or JSON objects."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from app.core.errors import InvalidInput
from app.core.text import shorten
from app.integrations.saved_files.json_values import read_json_values, starts_as_json
from app.integrations.saved_files.long_list import LongList
from app.integrations.saved_files.opening import SavedText
from app.integrations.saved_files.records import Damaged, Record
from app.integrations.saved_files.tables import Table
from app.integrations.trace_formats.formats import PLAIN, format_of, is_header
from app.integrations.trace_formats.plain_columns import columns_of
from app.integrations.trace_formats.row import Row

_HEAD = 2**16
_OBJECT_IN_LINE = re.compile(r'^\{\s*"', re.MULTILINE)
# Under which an API's reply, or a script, puts its list of rows.
_WRAPPERS = ("data", "items", "runs", "traces", "spans", "events", "rows", "records", "results")


@dataclass(frozen=True)
class FileRecords:
    """Each iteration reads the file anew."""

    text: SavedText
    # None for JSON.
    separator: str | None

    @classmethod
    def of(cls, text: SavedText) -> Self:
        with text.open() as stream:
            head = stream.read(_HEAD)
        if len(head) < _HEAD and not head.strip():
            raise InvalidInput(f"{text.file.name} is empty.")
        if starts_as_json(head):
            return cls(text, None)
        with text.open(newline="") as stream:
            table = Table(stream, is_header)
        # The first line may be a title, or the tail of a record that was cut.
        if _OBJECT_IN_LINE.search(head) and not is_header(table.header):
            return cls(text, None)
        if not is_header(table.header):
            raise unknown_format(text.file.name, table.header)
        names = Counter(name.strip().casefold() for name in table.header if name.strip())
        if twice := [name for name in names if names[name] > 1]:
            raise InvalidInput(f"{text.file.name} has two columns named `{twice[0]}`. Rename one.")
        return cls(text, table.separator)

    def __iter__(self) -> Iterator[Record | Damaged]:
        return self._json() if self.separator is None else self._table()

    def objects(self) -> Iterator[dict[str, Any]]:
        for record in self:
            if isinstance(record, Record) and isinstance(record.value, dict):
                yield record.value

    def _table(self) -> Iterator[Record | Damaged]:
        with self.text.open(newline="") as stream:
            table = Table(stream, is_header)
            names = [name.strip() for name in table.header]
            for record in table:
                if isinstance(record, Record):
                    cells = record.value + [""] * (len(names) - len(record.value))
                    record = Record(record.line, dict(zip(names, cells, strict=False)))
                yield record

    def _json(self) -> Iterator[Record | Damaged]:
        with self.text.open() as stream:
            for record in read_json_values(stream):
                if isinstance(record, Record) and (rows := _wrapped(record.value)) is not None:
                    for position, row in enumerate(rows, 1):
                        yield Record(record.line, row, position)
                else:
                    yield record


def unknown_format(name: str, keys: list[str]) -> InvalidInput:
    found = shorten(", ".join(key.strip() for key in keys if key.strip()), 200)
    return InvalidInput(
        f"{name} is not OTLP, nor an export of Langfuse, LangSmith, Phoenix or Braintrust, nor one "
        "row a run with columns such as timestamp, input, output, latency_ms and status."
        + (f" It has: {found}." if found else "")
    )


def _wrapped(value: Any) -> list[Any] | LongList | None:
    if not isinstance(value, dict):
        return None
    lists = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list | LongList)]
    if not lists:
        return None
    # A run may have `events` or `results` of its own.
    known = format_of(Row(value))
    if known is PLAIN and not columns_of(tuple(value)).named.keys() & {
        "trace_id",
        "input",
        "latency",
    }:
        known = None
    return None if known else next(filter(None, lists), [])
