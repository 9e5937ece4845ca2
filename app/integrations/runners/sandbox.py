"""Confines evaluated code with bubblewrap, where that is installed and the kernel allows it."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from app.core.settings import settings

# A PID namespace hides the workers, whose environment holds the keys. The network stays open.
_BASICS = (
    "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc",
    "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent",
)  # fmt: skip


@dataclass(frozen=True)
class Confinement:
    writable: list[Path]
    read_only: list[Path]
    hidden: list[Path]


def why_no_sandbox() -> str | None:
    if settings().sandbox == "off":
        return "RATCHET_SANDBOX is off"
    program = shutil.which("bwrap")
    return _refusal(program) if program else "bubblewrap is not installed"


def sandbox_prefix(confinement: Confinement) -> list[str]:
    """What to put before a command. Empty where there is no sandbox."""
    if why_no_sandbox():
        return []
    shared = [Path("/tmp"), Path(tempfile.gettempdir()), Path.home() / ".cache"]
    rules: dict[Path, str] = {}
    for option, paths in (
        ("--bind", shared),
        ("--ro-bind", confinement.read_only),
        ("--bind", confinement.writable),
        ("--tmpfs", confinement.hidden),
    ):
        rules.update({path.resolve(): option for path in paths if os.path.exists(path)})  # noqa: PTH110
    arguments = [str(shutil.which("bwrap")), *_BASICS]
    # A mount covers those beneath it, so the deepest rule must come last.
    for path, option in sorted(rules.items(), key=lambda rule: len(rule[0].parts)):
        if option != "--tmpfs":
            arguments += [option, str(path), str(path)]
        else:
            arguments += (
                [option, str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            )
    return [*arguments, "--"]


@cache
def _refusal(program: str) -> str | None:
    trial = subprocess.run([program, *_BASICS, "true"], capture_output=True, text=True, check=False)
    return f"bubblewrap cannot run here ({trial.stderr.strip()})" if trial.returncode else None
