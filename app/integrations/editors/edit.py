"""An editor's result, and how it is read from the folder in which a program worked."""

import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path

from app.core.text import shorten

_SUMMARY = re.compile(r"^[\s#*]*SUMMARY[*\s]*:[*\s]*(\S.*)$", re.MULTILINE | re.IGNORECASE)
MOST_FILES = 50
LARGEST_FILE = 2**20
# What tools leave behind where they run.
_IGNORED = {
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv",
    ".git", ".claude", ".codex", ".agents",
}  # fmt: skip


class BadEdit(Exception):
    """The editor gave nothing usable. Its text says why, to a person and to the editor."""


@dataclass(frozen=True)
class Edit:
    """What an editor returned: changed files, or why there are none."""

    # The editor's own words.
    said: str = ""
    # New contents by path. None deletes.
    files: dict[str, bytes | None] = field(default_factory=dict)
    # Why it is no edit at all.
    failure: str | None = None
    # Why it is an edit of a kind that is never taken, such as a new link.
    refusal: str | None = None

    @property
    def summary(self) -> str:
        """The editor's own summary, or else the names of the files."""
        stated = _SUMMARY.search(self.said)
        named = f"edit of {', '.join(self.files)}" if self.files else "code edit"
        return shorten(stated[1].strip() if stated else named, 120)


@dataclass(frozen=True)
class FileState:
    """What is compared to tell whether a file has changed."""

    is_file: bool
    is_executable: bool
    # A hash of a file, or where a link leads.
    content: str


def file_states(top: Path) -> dict[Path, FileState]:
    """Return the state of each file in a folder. It follows no link."""
    states = {}
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name not in _IGNORED]
        for path in (Path(parent, name) for name in (*folders, *names) if name not in _IGNORED):
            mode = path.lstat().st_mode
            if stat.S_ISREG(mode) and mode & stat.S_IRUSR:
                with path.open("rb") as file:
                    content = file_digest(file, "sha256").hexdigest()
                states[path] = FileState(True, bool(mode & stat.S_IXUSR), content)
            elif not stat.S_ISDIR(mode):
                states[path] = FileState(False, False, str(path.is_symlink() and path.readlink()))
    return states


def read_changes(before: Mapping[Path, FileState], top: Path, folder: Path) -> Edit:
    """Return what changed under `top`. Paths are relative to `folder`, so some start with `..`."""
    after = file_states(top)
    changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    if len(changed) > MOST_FILES:
        return Edit(refusal=f"It changes over {MOST_FILES} files.")
    files = {}
    for path in changed:
        name, old, new = os.path.relpath(path, folder), before.get(path), after.get(path)
        if not all(state.is_file for state in (old, new) if state):
            return Edit(refusal=f"It changes {name}, which is a link or a special file.")
        if new and new.is_executable != bool(old and old.is_executable):
            return Edit(refusal=f"It changes the mode of {name}.")
        if new and path.stat().st_size > LARGEST_FILE:
            return Edit(refusal=f"It makes {name} larger than 1 MiB.")
        files[name] = path.read_bytes() if new else None
    return Edit(files=files)
