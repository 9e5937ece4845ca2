"""What the readers of one case file share."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from app.integrations.case_files.columns import ColumnChoice

# Takes a path in the project, which may hold wildcards. Returns the matching files by path.
FindFiles = Callable[[str], dict[str, bytes]]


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
        self.remarks.update(dict.fromkeys(remarks))

    def took(self, role: str, *names: str) -> None:
        """Record the columns or fields that gave the input, the expected answer or the group."""
        self.columns[role].update(dict.fromkeys(names))
