"""Looks at the user's own git checkout, without changing anything in it."""

import os
from dataclasses import dataclass
from pathlib import Path

from app.core.errors import InvalidInput
from app.integrations.git import GitFailed, git, git_line


@dataclass(frozen=True)
class Checkout:
    top: Path
    head: str
    # Where the project lies in the repository: empty, or ending in a slash.
    prefix: str
    uncommitted: list[str]


def find_checkout(folder: Path) -> Checkout | None:
    """None for a folder of which no commit knows: outside git, ignored, or never committed."""
    try:
        top = Path(git_line(folder, "rev-parse", "--show-toplevel"))
    except GitFailed as error:
        if "not a git repository" in str(error):
            return None
        if "must be run in a work tree" in str(error):
            raise InvalidInput(
                f"{folder} holds git's history, and no files. Add it by its URL: {folder.as_uri()}"
            ) from None
        raise
    try:
        head = git_line(folder, "rev-parse", "--verify", "HEAD^{commit}")
    except GitFailed:
        return None
    if not git(folder, "ls-tree", head):
        return None
    prefix = git_line(folder, "rev-parse", "--show-prefix")
    status = git(folder, "status", "--porcelain", "-z", "--no-renames", "-unormal", "--", ".")
    changed = [
        os.fsdecode(entry[3:]).removeprefix(prefix) for entry in status.split(b"\0") if entry
    ]
    return Checkout(top, head, prefix, changed)


def related_checkouts(history: Path) -> list[Path]:
    """Return a repository's worktrees, and those of its remotes that lie on this machine."""
    try:
        worktrees = git_line(history, "worktree", "list", "--porcelain").splitlines()
        settings = git_line(history, "config", "--local", "--list").splitlines()
    except GitFailed:
        return []
    names = [line.removeprefix("worktree ") for line in worktrees if line.startswith("worktree ")]
    for key, _, value in (line.partition("=") for line in settings):
        if key.startswith("remote.") and key.endswith(".url"):
            names.append(value.removeprefix("file://"))
    return list(filter(os.path.isdir, (history.parent / name for name in names)))


def history_folder(folder: Path) -> Path:
    """Usually .git, but a linked worktree or a submodule keeps its history elsewhere."""
    return folder / git_line(folder, "rev-parse", "--git-common-dir")
