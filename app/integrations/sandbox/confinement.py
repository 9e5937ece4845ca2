"""What a sandboxed command may write, may only read, and may not see."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Access(StrEnum):
    # Writes succeed and vanish with the process. Read-only in a sandbox that cannot do that.
    THROWAWAY = "throwaway"
    READ = "read"
    WRITE = "write"
    HIDDEN = "hidden"
    # Hidden only by a sandbox that can make it look absent. Libraries such as python-dotenv fail
    # on a file that they see and cannot open.
    REMOVED = "removed"


@dataclass(frozen=True)
class Confinement:
    """The rule for the deepest path applies. Whatever has no rule is read-only."""

    # Holds the command's own HOME and TMPDIR, if it cannot write to the real ones.
    private: Path
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    throwaway: Sequence[Path] = ()
    removed: Sequence[Path] = ()

    def rules(self) -> dict[Path, Access]:
        """Return the rules for the paths that exist now, outermost first, with links resolved."""
        rules: dict[Path, Access] = {}
        for access, paths in (
            (Access.REMOVED, self.removed),
            (Access.READ, self.read_only),
            (Access.THROWAWAY, self.throwaway),
            (Access.WRITE, [*self.writable, self.private]),
            (Access.HIDDEN, self.hidden),
        ):
            rules.update(dict.fromkeys(_existing(paths), access))
        return dict(sorted(rules.items(), key=lambda rule: len(rule[0].parts)))


@dataclass(frozen=True)
class Launcher:
    """How one sandbox applies a confinement."""

    # These go before the command.
    arguments: list[str]
    # The folders in which the command can then create files.
    open_folders: list[Path]


def _existing(paths: Iterable[Path]) -> list[Path]:
    # Unlike Path.exists, this does not raise for a folder that the account may not enter.
    found = [path.resolve() for path in paths if os.path.exists(path)]  # noqa: PTH110
    # An account without a home folder has / for one.
    return [path for path in found if path != path.parent]
