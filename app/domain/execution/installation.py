"""Installs a project's dependencies in Ratchet's home, once for each state of its manifests."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from app.config import AUTOMATIC_SETUP
from app.core.errors import InvalidInput
from app.core.settings import settings
from app.core.text import digest
from app.domain.execution.layout import ProjectLayout
from app.integrations.manifests import NodeManifest, PythonManifest, joined, packages_for_npm
from app.integrations.runners import python_for

_INSTALLER_PREFIXES = ("PIP_", "UV_", "NPM_CONFIG_", "POETRY_", "YARN_", "COREPACK_")
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|yarn)\.lock"
    r"|(requirements|constraints)[\w./-]*\.txt|package(-lock)?\.json|pnpm-(lock|workspace)\.yaml)$"
)
_COMMANDS = {
    "uv": "uv sync --frozen",
    "poetry": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root",
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "YARN_NODE_LINKER=node-modules yarn install --frozen-lockfile",
    "npm": "npm install",
}
_PLAIN_INSTALL = re.compile(r"(?:\w+=\S+ )*(uv|poetry|pnpm|yarn)(?: sync| install)?(?: --[\w-]+)*")
_PIP = ".venv/bin/python -m pip install --quiet"
_REQUIREMENTS, _CONSTRAINTS = ".ratchet-requirements.txt", ".ratchet-constraints.txt"
# An export has no git history, from which these plugins would read the project's version.
_VERSION_WITHOUT_GIT = (
    "SETUPTOOLS_SCM_PRETEND_VERSION=0 UV_DYNAMIC_VERSIONING_BYPASS=0 "
    "POETRY_DYNAMIC_VERSIONING_BYPASS=0 PDM_BUILD_SCM_VERSION=0"
)


class InstallationFailed(InvalidInput):
    """The dependencies could not be installed."""


@dataclass(frozen=True)
class Installation:
    """A shell command that runs in an export. Paths are relative to the repository's top."""

    line: str
    folder: str
    files: dict[str, str] = field(default_factory=dict)


def is_automatic(setup: str, layout: ProjectLayout, path: str) -> bool:
    """Tell whether Ratchet chooses the command, as it also does for `uv sync` without uv."""
    plain = _PLAIN_INSTALL.fullmatch(setup)
    is_missing = plain and layout.manifest and not shutil.which(plain[1], path=path)
    return setup == AUTOMATIC_SETUP or bool(is_missing)


def installer_of(manifest: PythonManifest | NodeManifest, path: str) -> str:
    """Return the project's own installer if it is on this PATH, and otherwise pip or npm."""
    if manifest.installer and shutil.which(manifest.installer, path=path):
        return manifest.installer
    return "npm" if isinstance(manifest, NodeManifest) else "pip"


def automatic_installation(layout: ProjectLayout, path: str) -> Installation:
    """Return the installation that the project's manifest calls for."""
    if not (manifest := layout.manifest):
        raise InstallationFailed(
            "Ratchet found no manifest to install from, such as pyproject.toml, requirements.txt "
            "or package.json, in the agent's folder or above it. Commit one."
        )
    installer = installer_of(manifest, path)
    if isinstance(manifest, PythonManifest):
        if installer == "pip":
            return _with_pip(layout, manifest, path)
        return Installation(_COMMANDS[installer], manifest.folder)
    if installer == manifest.installer:
        return Installation(_COMMANDS[installer], manifest.root)
    # pnpm and yarn only warn about peer dependencies that conflict.
    packages = packages_for_npm(layout.repository, manifest.root)
    return Installation("npm install --legacy-peer-deps", manifest.root, packages)


def _with_pip(layout: ProjectLayout, manifest: PythonManifest, path: str) -> Installation:
    try:
        python = python_for(manifest.python, path)
    except InvalidInput as error:
        raise InstallationFailed(f"{layout.in_project(manifest.file)}: {error}") from None
    files = {
        _REQUIREMENTS: "".join(f"{each}\n" for each in manifest.requirements),
        _CONSTRAINTS: "".join(f"{name}=={version}\n" for name, version in manifest.pins.items()),
    }
    arguments = [*(manifest.pip_arguments or ["-r", _REQUIREMENTS]), "-c", _CONSTRAINTS]
    steps = [f"{shlex.quote(python)} -m venv .venv", f"{_PIP} {shlex.join(arguments)}"]
    # The code is imported from the worktree. These give it its metadata and its commands, which
    # most applications can do without.
    for folder in [] if manifest.pip_arguments else _buildable(layout, manifest):
        package = shlex.quote("./" + posixpath.relpath(f"/{folder}", f"/{manifest.folder}"))
        steps.append(f"({_VERSION_WITHOUT_GIT} {_PIP} --no-deps -e {package} || true)")
    placed = {joined(manifest.folder, name): text for name, text in files.items()}
    return Installation(" && ".join(steps), manifest.folder, placed)


def _buildable(layout: ProjectLayout, manifest: PythonManifest) -> list[str]:
    return [
        folder
        for folder in dict.fromkeys([manifest.folder, *manifest.local_packages])
        if layout.repository.has(folder, "setup.py")
        or "[build-system]" in layout.repository.text(folder, "pyproject.toml")
    ]


def install_once(
    layout: ProjectLayout, installation: Installation, run: Callable[[Path], None]
) -> Path:
    """Return the top of the export in which the installation ran. `run` gets that folder."""
    repository = layout.repository
    inside = f"{installation.folder}/".lstrip("/")
    manifests = {
        path: repository.text("", path)
        for path in sorted(filter(_MANIFEST.search, repository.paths))
        if path.startswith(inside) or posixpath.dirname(path) in layout.folders
    }
    key = [str(layout.source.project_id), vars(installation), manifests]
    return _once(digest(key)[:16], run)


def install_tool(name: str, run: Callable[[Path], None]) -> Path:
    """Return the folder of a program that all projects share. `run` installs it there."""
    return _once(f"tool-{name}", run)


def _once(name: str, run: Callable[[Path], None]) -> Path:
    target = settings().home / "environments" / name
    target.parent.mkdir(exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.with_suffix(".complete").exists():
            shutil.rmtree(target, ignore_errors=True)
            run(target)
            target.with_suffix(".complete").touch()
    return target


def installer_variables() -> dict[str, str]:
    """Return the service's settings for pip, npm and the like, such as a private index."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(_INSTALLER_PREFIXES)
    }
