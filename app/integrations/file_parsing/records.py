"""What the JSON and CSV readers yield: a record, or the place of a damaged one."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class ParsedRecord:
    """A JSON value or a table's row, with the line on which it starts."""

    line: int
    value: Any
    # Its place in a list, where the line is only that of the object around the list.
    position: int | None = None


@dataclass(frozen=True, slots=True)
class DamagedRecord:
    """A part of a file that cannot be read. The reader goes on after it."""

    line: int
    # Continues "Line 3 …".
    problem: str
