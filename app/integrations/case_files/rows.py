"""One row of a case file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from app.core.text import as_text
from app.integrations.case_files.cells import from_cell
from app.integrations.case_files.columns import EXPORTED, STORED_AS, Columns


@dataclass(frozen=True)
class Row:
    line: int
    input: Any
    expected: Any
    group: str | None
    # The further columns of a file that Ratchet exported.
    exported: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def pick(cls, line: int, cells: Sequence[Any], columns: Columns) -> Self:
        names = columns.names
        values = [*cells, *[None] * (len(names) - len(cells))]
        marks = as_text(values[names.index(STORED_AS)]).split() if columns.is_export else []

        def cell(index: int | None) -> Any:
            value = None if index is None else values[index]
            if index is None or not isinstance(value, str):
                return value
            return from_cell(names[index], value, marks) if value.strip() else None

        inputs = [cell(index) for index in columns.inputs]
        if inputs[1:] and any(value is not None for value in inputs):
            inputs = [{names[index]: values[index] for index in columns.inputs}]
        group = cell(columns.group)
        further = [name for name in EXPORTED if name in names] if columns.is_export else []
        return cls(
            line,
            inputs[0],
            cell(columns.expected),
            None if group is None else as_text(group),
            {name: cell(names.index(name)) for name in further},
        )


@dataclass(frozen=True)
class Rows:
    rows: Iterator[Row]
    # What a row's number counts.
    counted_in: str = "line"
