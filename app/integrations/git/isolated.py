"""GitPython's command runner, isolated from the shell or git hook that started Ratchet.

GitPython's `Repo` is not used: it obeys this process's GIT_DIR and GIT_OBJECT_DIRECTORY, and
expands variables in a folder's name.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

from git import Git, GitCommandNotFound

from app.core.errors import Unavailable
from app.core.processes import Processes
from app.integrations.git.command import GIT_MISSING, GitFailed

# Without optional locks, `git status` does not rewrite the user's index.
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_INHERITED = ("GIT_SS", "GIT_CONFIG_")
# Reading a repository must run none of its programs.
_NO_HOOKS = ["core.fsmonitor=false", "core.hooksPath=/dev/null"]


class IsolatedGit(Git):
    """Git commands that ignore inherited GIT_ variables, run no hooks and never prompt."""

    def __init__(
        self,
        folder: Path,
        env: Mapping[str, str],
        processes: Processes | None,
        seconds: float | None,
    ) -> None:
        super().__init__()
        self._folder, self._processes, self._seconds = folder, processes, seconds
        self.update_environment(**{**_VARIABLES, **env})
        self.set_persistent_git_options(c=_NO_HOOKS, literal_pathspecs=True, C=str(folder))

    def execute(  # type: ignore[override]
        self, command: list[str], istream: bytes = b"", stdout_as_string: bool = True
    ) -> str | bytes:
        """Run a command with `istream` as its input, and return its output. Raises GitFailed."""
        group = self._processes.start(command, launch=self._launch) if self._processes else None
        with group.process if group else self._launch(command) as process:
            try:
                output, errors = process.communicate(istream, self._seconds)
            except TimeoutExpired:
                raise GitFailed(self._folder, f"no answer within {self._seconds} seconds") from None
            finally:
                (group.end if group else process.kill)()
        if process.returncode:
            raise GitFailed(self._folder, errors.decode(errors="replace").strip())
        return os.fsdecode(output).removesuffix("\n") if stdout_as_string else output

    def _launch(self, command: list[str], stdin: Any = None, **options: Any) -> Popen[bytes]:
        # GitPython can add to the environment but not remove from it, so `env -u` does that.
        unset = [
            f"-u{name}"
            for name in os.environ
            if name.startswith("GIT_")
            and not (name.startswith(_INHERITED) or name in self.environment())
        ]
        command = ["/usr/bin/env", *unset, *command] if unset else command
        try:
            started = super().execute(command, istream=PIPE, as_process=True, **options)
        except GitCommandNotFound:
            raise Unavailable(GIT_MISSING) from None
        # The wrapper would terminate the process as soon as it is garbage.
        process: Popen[bytes] = started.proc
        started.proc = None
        return process
