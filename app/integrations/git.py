"""Runs git, unaffected by the variables of whichever shell or hook started Ratchet."""

import os
import subprocess
from pathlib import Path
from typing import Any

from app.core.errors import RatchetError, Unavailable
from app.core.processes import Processes

# Without optional locks, `git status` does not rewrite the user's index.
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
# Reading a repository must run none of its programs.
_NO_HOOKS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")


class GitFailed(RatchetError):
    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(f"git failed in {folder}: {reason}")
        self.reason = reason


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    processes: Processes | None = None,
    seconds: float | None = None,
) -> bytes:
    """Among `processes` it has no terminal to ask on, and its helpers end with it."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_SS", "GIT_CONFIG_"))
    }
    command = ["git", *_NO_HOOKS, "--literal-pathspecs", "-C", str(folder), *arguments]
    options: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options["env"] = {**inherited, **_VARIABLES, **(env or {})}
    try:
        group = processes.start(command, **options) if processes else None
        process = group.process if group else subprocess.Popen(command, **options)
    except FileNotFoundError:
        raise Unavailable("Ratchet needs git. Install it, and start Ratchet again.") from None
    with process:
        try:
            output, errors = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            raise GitFailed(folder, f"no answer within {seconds} seconds") from None
        finally:
            (group.end if group else process.kill)()
    if process.returncode:
        raise GitFailed(folder, errors.decode(errors="replace").strip())
    return output


def git_line(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> str:
    return os.fsdecode(git(folder, *arguments, stdin=stdin, env=env)).removesuffix("\n")
