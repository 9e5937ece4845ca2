"""Chooses the first sandbox that passes a trial, and starts commands in it."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from app.core.errors import Unavailable
from app.core.settings import settings
from app.integrations.sandbox import bubblewrap, landlock, seatbelt
from app.integrations.sandbox.confinement import Confinement, Launcher

_LAUNCHERS: dict[str, Callable[[Confinement], Launcher]] = {
    "bubblewrap": bubblewrap.launcher,
    "landlock": landlock.launcher,
    "seatbelt": seatbelt.launcher,
}
_AUTOMATIC = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")
_TRIAL = 'echo >"$1/own/new" && read _ <"$1/open" && ! read _ <"$1/secret" && ! echo >"$1/open"'
# Folders in which programs create new entries. Their present entries are linked one by one.
_OPEN = re.compile(
    r"\.config|\.local|\.local/(share|state)|Library|Library/(Caches|Application Support)"
    r"|\.cache|\.cache/huggingface|\.cache/huggingface/hub"
)
# Programs fail when they cannot write to their cache or state, so those start empty.
_STATE = re.compile(
    r"(\.cache|\.local/(share|state)|Library/(Caches|Application Support))/[^/]+"
    r"|\.cache/huggingface/(xet|modules|hub/\.locks)"
    r"|\.(npm|yarn|pnpm-store|mem0|embedchain|crewai|[^/]*cache[^/]*)"
)
# These hold models and toolchains, which must not be downloaded for every run.
_DOWNLOADS = re.compile(
    r"(\.cache|Library/Caches)/(torch|whisper|chroma|fastembed|llama[-_.]\w+|gpt4all|lm-studio"
    r"|ms-playwright|puppeteer|pypoetry|node|deno)"
    r"|(\.local/share|Library/Application Support)/(uv|mise|fnm|pnpm|pipx|virtualenvs|fonts)"
)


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
    variables = _with_private_folders(variables, confinement.private, launcher.open_folders)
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


def _with_private_folders(
    variables: Mapping[str, str], private: Path, open_folders: Collection[Path]
) -> dict[str, str]:
    """Return the variables, with HOME and TMPDIR replaced unless the command can write there."""
    changed = dict(variables)
    if Path(variables.get("TMPDIR", "/tmp")).resolve() not in open_folders:
        with suppress(FileExistsError):
            (private / "tmp").mkdir()
        changed["TMPDIR"] = str(private / "tmp")
    home = Path(variables.get("HOME") or Path.home())
    if home.resolve() not in open_folders:
        _link_entries(home, private / "home", Path())
        changed["HOME"] = str(private / "home")
    return changed


def _link_entries(home: Path, target: Path, folder: Path) -> None:
    """Link to the user's settings and models. The sandbox's rules also apply through a link."""
    # An earlier process may have made the folder, and the real one may be closed or missing.
    with suppress(OSError):
        (target / folder).mkdir()
        for entry in (home / folder).iterdir():
            name = (folder / entry.name).as_posix()
            if _OPEN.fullmatch(name):
                _link_entries(home, target, Path(name))
            elif _DOWNLOADS.fullmatch(name) or not _STATE.fullmatch(name):
                (target / name).symlink_to(entry)
