"""Keeps what a project's `setup` installs, once for each state of its lock files."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from app.core.settings import settings
from app.core.text import digest
from app.domain.projects.sources import Source

_INSTALLER_PREFIXES = (
    "PIP_",
    "UV_",
    "NPM_CONFIG_",
    "POETRY_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
_LOCK_FILES = (
    "pyproject.toml", "uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt",
    "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock",
)  # fmt: skip


def set_up_once(source: Source, line: str, set_up: Callable[[str, Path], None]) -> Path:
    """The project's folder within the export that the command ran in."""
    locks = [repr(source.read(name)) for name in _LOCK_FILES]
    target = settings().home / "environments" / digest([str(source.project_id), line, locks])[:16]
    target.parent.mkdir(exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.with_suffix(".complete").exists():
            shutil.rmtree(target, ignore_errors=True)
            set_up(line, target)
            target.with_suffix(".complete").touch()
    return target / source.base.prefix


def installer_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(_INSTALLER_PREFIXES)
    }
