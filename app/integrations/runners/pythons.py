"""Chooses the Python that runs an agent whose project has no environment of its own."""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from filelock import FileLock

from app.core.settings import settings
from app.core.text import digest

_VENV_NAMES = (".venv", "venv", "env", ".env")
_OWN_PACKAGES = {"app", "workers", "schemas"}
_PROBE = (
    "import importlib.util, sys; print(sys.prefix);"
    "sys.exit(any(importlib.util.find_spec(name) is None for name in sys.argv[1:]))"
)


def venv_in(folder: Path) -> Path | None:
    found = (folder / name for name in _VENV_NAMES if (folder / name / "bin" / "python").exists())
    environment = next(found, None)
    return loaned_venv() if environment and _is_ratchets(environment) else environment


def shell_python_serves(command: str, path: str, packages: list[str], folder: Path) -> bool:
    """Whether the Python on this PATH has the packages, and is not Ratchet's own."""
    python = shutil.which("python3" if "python3" in command else "python", path=path)
    if python is None:
        return False
    try:
        probe = subprocess.run(
            [python, "-E", "-c", _PROBE, *packages],
            cwd=folder, capture_output=True, text=True, timeout=60, check=False,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired):
        return False
    return probe.returncode == 0 and not _is_ratchets(Path(probe.stdout.strip()))


def loaned_venv() -> Path:
    """An environment with Ratchet's libraries but not Ratchet, whose `app` would hide a user's."""
    entries = _library_entries()
    target = (
        settings().home
        / "environments"
        / f"loaned-{digest(sorted(map(str, entries.values())))[:12]}"
    )
    target.parent.mkdir(exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not (target / ".complete").exists():
            venv.create(target, clear=True, symlinks=True)
            libraries = Path(sysconfig.get_path("purelib", "venv", {"base": str(target)}))
            for name, entry in entries.items():
                (libraries / name).symlink_to(entry)
            _add_scripts(target / "bin")
            (target / ".complete").touch()
    return target


def _library_entries() -> dict[str, Path]:
    # For an editable install, the distribution's files include the link to the checkout.
    own = {file.parts[0] for file in importlib.metadata.files("agent-ratchet") or []}
    folders = [
        Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))
    ]
    return {
        entry.name: entry
        for folder in reversed(folders)
        if folder.is_dir()
        for entry in folder.iterdir()
        if entry.name not in own | _OWN_PACKAGES
    }


def _add_scripts(folder: Path) -> None:
    """Commands such as pytest, started with the loaned Python."""
    for entry_point in importlib.metadata.entry_points(group="console_scripts"):
        if entry_point.module.split(".")[0] not in _OWN_PACKAGES:
            call = f"import sys, {entry_point.module} as m; sys.exit(m.{entry_point.attr}())"
            script = folder / entry_point.name
            script.write_text(f'#!/bin/sh\nexec "$(dirname "$0")/python" -c \'{call}\' "$@"\n')
            script.chmod(0o755)


def _is_ratchets(prefix: Path) -> bool:
    return prefix.resolve() == Path(sys.prefix).resolve()
