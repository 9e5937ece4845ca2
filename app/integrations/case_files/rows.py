"""What a case file holds: its records as written, and the rows that are read from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

JsonObject = dict[str, Any]

# What a case may have beside its input and answer. These are also columns of `cases`.
DETAILS = ("also_accepted", "assertions", "turns", "user", "expected_tools", "tool_results")


class Assertion(TypedDict):
    """A check of an output, as case files and the API write it."""

    type: str
    value: NotRequired[Any]


class ExpectedCall(TypedDict):
    """A tool call that a case expects, as case files and the API write it."""

    name: str
    arguments: NotRequired[Any]


@dataclass(frozen=True)
class TableRow:
    """A row of cells under its header. Without cells, it stands for the header itself."""

    names: tuple[str, ...]
    cells: Sequence[str]


@dataclass(frozen=True)
class CaseRecords:
    """A file's table rows or JSON values, each with its number."""

    items: Iterator[tuple[int, Any]]
    # What the numbers count.
    counted_in: str = "line"


@dataclass(frozen=True)
class CaseRow:
    """One case of a file."""

    line: int
    input: Any
    expected: Any = None
    group: str | None = None
    # The further columns of a file that Ratchet exported.
    exported: JsonObject = field(default_factory=dict)
    # Answers that are as right as `expected`.
    also_accepted: list[Any] | None = None
    assertions: list[Assertion] | None = None
    # The user's messages of a conversation, or the goal of a simulated user.
    turns: list[Any] | None = None
    user: str | None = None
    expected_tools: list[ExpectedCall] | None = None
    tool_results: JsonObject | None = None
    # The input is a recorded chat, which may still start with the agent's own instructions.
    is_recorded: bool = False

    @property
    def has_label(self) -> bool:
        return self.expected is not None or bool(self.assertions or self.expected_tools)


@dataclass(frozen=True)
class Rows:
    rows: Iterator[CaseRow]
    # What a row's number counts.
    counted_in: str = "line"
