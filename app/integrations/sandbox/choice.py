"""Chooses the first sandbox that passes a trial on this machine, and starts commands in it."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from app.core.errors import Unavailable
from app.core.settings import settings
from app.integrations.sandbox import bubblewrap, landlock, seatbelt
from app.integrations.sandbox.confinement import Confinement, Launcher
from app.integrations.sandbox.private_folders import with_private_folders

_LAUNCHERS: dict[str, Callable[[Confinement], Launcher]] = {
    "bubblewrap": bubblewrap.launcher,
    "landlock": landlock.launcher,
    "seatbelt": seatbelt.launcher,
}
_AUTOMATIC = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")
_TRIAL = 'echo >"$1/own/new" && read _ <"$1/open" && ! read _ <"$1/secret" && ! echo >"$1/open"'


@dataclass(frozen=True)
class Sandbox:
    """The sandbox that this machine uses."""

    # None where commands run without one.
    name: str | None
    # Why each sandbox that would have been preferred is not used.
    refusals: tuple[str, ...] = ()

    @property
    def is_missing(self) -> bool:
        """Whether there is none although the user did not switch it off."""
        return self.name is None and bool(self.refusals)


def chosen_sandbox() -> Sandbox:
    """Return the sandbox that the settings and this machine allow."""
    return try_sandbox(settings().sandbox)


def sandboxed(
    command: Sequence[str], variables: Mapping[str, str], confinement: Confinement | None
) -> tuple[list[str], dict[str, str]]:
    """Return the arguments and variables that start the command in the sandbox, if there is one."""
    if confinement is None or (name := chosen_sandbox().name) is None:
        return list(command), dict(variables)
    confinement.private.mkdir(mode=0o700, exist_ok=True)
    launcher = _LAUNCHERS[name](confinement)
    variables = with_private_folders(variables, confinement.private, launcher.open_folders)
    return [*launcher.arguments, *command], variables


@cache
def try_sandbox(setting: str) -> Sandbox:
    """Return the sandbox that this value of RATCHET_SANDBOX gives."""
    refusals: list[str] = []
    for name in {"auto": _AUTOMATIC, "off": ()}.get(setting, (setting,)):
        if not (reason := _why_unusable(name)):
            return Sandbox(name, tuple(refusals))
        refusals.append(f"{name} cannot run here ({reason.rstrip('.')})")
    return Sandbox(None, tuple(refusals))


def _why_unusable(name: str) -> str | None:
    """Return why a sandbox fails to hide one file and to protect another, or None."""
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made)
        (folder / "own").mkdir()
        for file in ("open", "secret"):
            (folder / file).write_text("text\n")
        try:
            launcher = _LAUNCHERS[name](Confinement(folder / "own", hidden=[folder / "secret"]))
            command = [*launcher.arguments, "/bin/sh", "-c", _TRIAL, "trial", made]
            trial = subprocess.run(command, capture_output=True, text=True, check=False, cwd="/")
        except (OSError, Unavailable) as error:
            return str(error)
    return (trial.stderr.strip() or "it protected nothing") if trial.returncode else None
