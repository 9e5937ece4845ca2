"""What the readers of a case file share: its records, the rows read from them, and their limits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from app.core.errors import InvalidInput, TooLarge
from app.integrations.case_files.columns import ColumnChoice

JsonObject = dict[str, Any]
# Takes a path in the project, which may hold wildcards. Returns the matching files by path.
FindFiles = Callable[[str], dict[str, bytes]]
MOST_CASES = 100_000
# Parsed, each takes up to 100 bytes, however few it has in the file.
MOST_VALUES = 40 * MOST_CASES


class Assertion(TypedDict):
    """A check of an output, as case files and the API write it."""

    type: str
    value: NotRequired[Any]


class ExpectedCall(TypedDict):
    """A tool call that a case expects, as case files and the API write it."""

    name: str
    arguments: NotRequired[Any]


class RecordedCall(TypedDict):
    """A tool call of the run that a case was made from, with its result."""

    name: str
    arguments: Any
    result: Any
    is_error: bool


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
    recorded_calls: list[RecordedCall] | None = None
    tools_in_order: bool | None = None
    tags: list[str] | None = None
    # The input is a recorded chat, which may still start with the agent's own instructions.
    is_recorded: bool = False

    @property
    def has_label(self) -> bool:
        """Whether anything is expected of the agent."""
        return self.expected is not None or bool(self.assertions or self.expected_tools)


@dataclass(frozen=True)
class Rows:
    """The cases that a format's reader gives."""

    rows: Iterator[CaseRow]
    # What a row's number counts.
    counted_in: str = "line"


@dataclass(frozen=True)
class ReadContext:
    """The file's name and the user's choices, and what the readers have to report."""

    name: str
    choice: ColumnChoice
    # None for an upload, which has no files beside it.
    find_files: FindFiles | None = None
    # Guesses that were made, for the user to check. The dictionaries are ordered sets.
    remarks: dict[str, None] = field(default_factory=dict)
    columns: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    # The other files that cases or answers were read from.
    included: list[str] = field(default_factory=list)

    def remark(self, *remarks: str) -> None:
        """Record guesses that the user should check."""
        self.remarks.update(dict.fromkeys(remarks))

    def took(self, role: str, *names: str) -> None:
        """Record the columns or fields that gave the input, the expected answer or the group."""
        self.columns[role].update(dict.fromkeys(names))


def too_many_cases(name: str) -> InvalidInput:
    """Return the error for a file with more cases than a dataset holds."""
    return InvalidInput(f"{name} has over {MOST_CASES:,} cases, the most that a dataset holds.")


def too_many_values(name: str, language: str, most: int) -> TooLarge:
    """Return the error for a file that would take too much memory to parse."""
    return TooLarge(
        f"{name} holds over {most:,} {language} values. A dataset takes at most that many, "
        f"in {MOST_CASES:,} cases."
    )
