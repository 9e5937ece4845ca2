"""What the readers yield."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    value: Any
    # Its place in a list, where the line is only that of the object around the list.
    position: int | None = None


@dataclass(frozen=True, slots=True)
class Damaged:
    """A part that cannot be read. The reader goes on after it."""

    line: int
    # Continues "Line 3 …".
    problem: str
