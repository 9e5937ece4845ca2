"""One row of a case file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from app.core.text import as_text
from app.integrations.case_files.columns import Columns


@dataclass(frozen=True)
class Row:
    line: int
    input: Any
    expected: Any
    group: str | None

    @classmethod
    def pick(cls, line: int, cells: Sequence[Any], columns: Columns) -> Self:
        def cell(index: int | None) -> Any:
            value = cells[index] if index is not None and index < len(cells) else None
            return None if isinstance(value, str) and not value.strip() else value

        group = cell(columns.group)
        return cls(
            line,
            cell(columns.input),
            cell(columns.expected),
            None if group is None else as_text(group),
        )
