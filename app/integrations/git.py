"""Runs git, unaffected by the variables of whichever shell or hook started Ratchet."""

import os
import subprocess
from pathlib import Path

from app.core.errors import RatchetError, Unavailable

# Without optional locks, `git status` does not rewrite the user's index.
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
# Reading a repository must run none of its programs.
_NO_HOOKS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")


class GitFailed(RatchetError):
    pass


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> bytes:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_SS", "GIT_CONFIG_"))
    }
    try:
        finished = subprocess.run(
            ["git", *_NO_HOOKS, "--literal-pathspecs", "-C", str(folder), *arguments],
            input=stdin,
            capture_output=True,
            env={**inherited, **_VARIABLES, **(env or {})},
            check=False,
        )
    except FileNotFoundError:
        raise Unavailable("Ratchet needs git. Install it, and start Ratchet again.") from None
    if finished.returncode:
        raise GitFailed(
            f"git failed in {folder}: {finished.stderr.decode(errors='replace').strip()}"
        )
    return finished.stdout


def git_line(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> str:
    return os.fsdecode(git(folder, *arguments, stdin=stdin, env=env)).removesuffix("\n")
