"""The way to run a git command, and the error that a failed one raises."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from app.core.errors import RatchetError, Unavailable
from app.core.processes import Processes

if TYPE_CHECKING:
    from git import Git

GIT_MISSING = "Ratchet needs git. Install it, and start Ratchet again."


class GitFailed(RatchetError):
    """A git command that failed or timed out. `reason` is what git printed."""

    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(f"git failed in {folder}: {reason}")
        self.reason = reason


def git_in(
    folder: Path,
    env: Mapping[str, str] | None = None,
    processes: Processes | None = None,
    seconds: float | None = None,
) -> "Git":
    """Return GitPython's commands for a folder, as in `git_in(folder).rev_parse("HEAD")`.

    With `processes`, git gets no terminal, so it can never wait for a password, and it is killed
    with its helpers when the task ends. `seconds` limits each command.
    """
    # Importing GitPython runs git: it is slow, and fails where git is missing.
    try:
        from app.integrations.git.isolated import IsolatedGit
    except ImportError:
        raise Unavailable(GIT_MISSING) from None
    return IsolatedGit(folder, env or {}, processes, seconds)
