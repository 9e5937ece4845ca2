"""Chooses the libraries that an agent runs on, and links them into its worktrees."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from app.config import AUTOMATIC_SETUP, AgentConfig
from app.core.programs import installed
from app.domain.execution.installation import (
    Installation,
    automatic_installation,
    install_once,
    install_tool,
    installer_of,
    is_automatic,
)
from app.domain.execution.layout import ProjectLayout
from app.integrations.manifests import PACKAGE, import_roots, joined, upward
from app.integrations.runners import (
    Interpreter,
    folders_installed_in,
    inspect_python,
    loaned_venv,
    ratchets_interpreter,
    venv_in,
)
from app.syntax import Language

_TYPESCRIPT = Installation("npm install --prefix . tsx@4 typescript@5", "")
_STRIPS_TYPES = "process.exit(require('module').stripTypeScriptTypes ? 0 : 1)"
_NODE_VERSION = "22"
_MODULES = "node_modules"


@dataclass
class Dependencies:
    """The libraries that an agent runs on. Only `install` installs anything."""

    layout: ProjectLayout
    config: AgentConfig
    # The user's PATH, and the packages that a Python on it must have to run this agent.
    path: str
    packages: list[str]

    @cached_property
    def setup(self) -> str | None:
        """The command that must install the dependencies, or "auto". None if none must."""
        if self._has_own_environment:
            return None
        if stated := self.config.setup:
            return AUTOMATIC_SETUP if is_automatic(stated, self.layout, self.path) else stated
        return AUTOMATIC_SETUP if self.conflicts and not self.config.is_prompt_only else None

    @cached_property
    def conflicts(self) -> list[str]:
        """What the manifest excludes of the libraries that Ratchet would lend the agent."""
        manifest = self.layout.python
        is_python = self.layout.language is Language.PYTHON or "python" in (self.config.run or "")
        if not manifest or not is_python or self._own_venv or self._shell_python:
            return []
        return ratchets_interpreter().conflicts(manifest, with_pins=True)

    @property
    def can_install(self) -> bool:
        """Whether there is a manifest to install from, and no environment of the project's own."""
        return bool(self.layout.manifest) and not self._has_own_environment

    @property
    def is_incomplete(self) -> bool:
        """Whether the manifest names something that the agent lacks without an installation."""
        if not self.can_install:
            return False
        if self._is_node:
            return bool(self.layout.node and self.layout.node.dependencies)
        manifest, interpreter = self.layout.python, self._shell_python or ratchets_interpreter()
        return bool(manifest and (manifest.is_dynamic or interpreter.missing(manifest)))

    @property
    def description(self) -> str:
        """Where the libraries come from, in words for Go's plan."""
        layout = self.layout
        if self.setup == AUTOMATIC_SETUP and layout.manifest:
            file = layout.in_project(layout.manifest.file)
            installer = installer_of(layout.manifest, self.path)
            return f"{installer} installs them from {file}, in Ratchet's home"
        if self.setup:
            return f"`{self.setup}` installs them, in Ratchet's home"
        if self._is_node:
            return "the project's node_modules" if self._has_own_environment else "none"
        if self._own_venv and self._own_venv.is_relative_to(layout.top):
            return layout.in_project(self._own_venv.relative_to(layout.top).as_posix())
        return "the Python on your PATH" if self._shell_python else "Ratchet's own libraries"

    def install(self, run: Callable[[Installation, Path, bool], None]) -> "Installed":
        """Install what is needed.

        `run` gets an installation, its target, and whether that needs the project's files.
        """
        layout, top = self.layout, self.layout.top
        if self.setup:
            installation = (
                automatic_installation(layout, self.path)
                if self.setup == AUTOMATIC_SETUP
                else Installation(self.setup, layout.project)
            )
            top = install_once(layout, installation, lambda target: run(installation, target, True))
        venv = self._own_venv or (self._venv_under(top) if self.setup else None)
        if not venv and not self._shell_python:
            venv = loaned_venv()
        programs = [top / folder / "node_modules" / ".bin" for folder in layout.folders]
        programs = [folder for folder in programs if folder.is_dir()]
        lent = None
        if self._lacks_typescript(top):
            tool = install_tool("typescript", lambda target: run(_TYPESCRIPT, target, False))
            lent = tool / "node_modules"
            programs.append(lent / ".bin")
        programs = [*([venv / "bin"] if venv else []), *programs, *self.node_folders]
        return Installed(layout, top, venv, programs, lent)

    @cached_property
    def node_folders(self) -> list[Path]:
        """What to add to the PATH for a Node agent on a machine that has no Node."""
        if (
            self._is_node
            and not self.config.is_prompt_only
            and not shutil.which("node", path=self.path)
        ):
            return [installed("nodejs", _NODE_VERSION, "install Node.js")]
        return []

    def _lacks_typescript(self, top: Path) -> bool:
        """Tell whether the agent is in TypeScript, and nothing here could run that."""
        words = (self.config.run or "").split()

        def has(path: str) -> bool:
            return any(
                (top / each / "node_modules" / path).exists() for each in self.layout.folders
            )

        if "tsx" in words:
            return not has(".bin/tsx") and not shutil.which("tsx", path=self.path)
        if words[:1] != ["node"] or not self.layout.file.endswith(("ts", ".tsx")):
            return False
        node = shutil.which("node", path=self.path)
        if not node or has("typescript/lib/typescript.js"):
            return False
        return subprocess.run([node, "-e", _STRIPS_TYPES], check=False).returncode != 0

    @property
    def _is_node(self) -> bool:
        return self.layout.language is Language.TYPESCRIPT

    @cached_property
    def _has_own_environment(self) -> bool:
        if not self._is_node:
            return self._own_venv is not None
        # A declared setup may also build the application, so it always runs.
        if self.config.setup not in (None, AUTOMATIC_SETUP) or not (manifest := self.layout.node):
            return False
        found = [self.layout.top / folder / "node_modules" for folder in upward(manifest.folder)]
        has_all = all(
            any((each / name).exists() for each in found) for name in manifest.dependencies
        )
        return found[0].is_dir() or (has_all and any(each.is_dir() for each in found))

    @cached_property
    def _own_venv(self) -> Path | None:
        """The project's environment. One above the manifest counts only if it satisfies that."""
        layout, manifest = self.layout, self.layout.python
        for folder in layout.folders:
            if self.config.setup and not layout.is_in_project(folder):
                return None
            if not (venv := venv_in(layout.top / folder)):
                continue
            is_beside = not manifest or manifest.folder in upward(folder)
            if is_beside and venv.is_relative_to(layout.top):
                return venv
            found = inspect_python(str(venv / "bin" / "python"), [])
            if not manifest or (found and not found.conflicts(manifest) + found.missing(manifest)):
                return venv
        return None

    def _venv_under(self, top: Path) -> Path | None:
        return next(filter(None, (venv_in(top / folder) for folder in self.layout.folders)), None)

    @cached_property
    def _shell_python(self) -> Interpreter | None:
        """The Python on the user's PATH, if it is not Ratchet's and can run this agent."""
        line = self.config.run or ("" if shutil.which("python", path=self.path) else "python3")
        program = shutil.which("python3" if "python3" in line else "python", path=self.path)
        found = inspect_python(program, self.packages) if program else None
        if not found or found.is_ratchets or not found.has_packages:
            return None
        manifest = self.layout.python
        return None if manifest and found.conflicts(manifest) else found


@dataclass(frozen=True)
class Installed:
    """The dependencies on this machine, and how a worktree reaches them."""

    layout: ProjectLayout
    # The user's repository, or the export in which Ratchet installed.
    top: Path
    venv: Path | None
    # The folders that lead the agent's PATH.
    programs: list[Path]
    # Ratchet's tsx and TypeScript compiler, for a project that has neither.
    lent_modules: Path | None

    def link_into(self, worktree: Path) -> None:
        """Link the Python and Node environments into a worktree."""
        layout, top = self.layout, self.layout.source.top_of(worktree)
        for folder in layout.folders:
            venv, link = self.top / folder / ".venv", top / folder / ".venv"
            if venv.exists() and link.parent.is_dir() and not (link.is_symlink() or link.exists()):
                link.symlink_to(venv)
        link_node_modules(layout, self.top, top)

    def import_roots(self, worktree: Path) -> list[Path]:
        """Return the worktree's folders for PYTHONPATH, where they win over installed copies."""
        top = self.layout.source.top_of(worktree)
        return [top / root for root in self._roots if (top / root).is_dir()]

    @cached_property
    def _roots(self) -> list[str]:
        layout, manifest = self.layout, self.layout.python
        packages = [layout.project, joined(layout.project, layout.start_folder)]
        packages += [manifest.folder, *manifest.local_packages] if manifest else []
        packages += folders_installed_in(self.venv, self.top) if self.venv else []
        roots = (root for each in packages for root in import_roots(layout.repository, each))
        return [root for root in dict.fromkeys(roots) if not root.startswith(("..", "/"))]


def link_node_modules(layout: ProjectLayout, installed: Path, top: Path) -> None:
    """Link every node_modules under `installed` into the same place under the worktree's `top`."""
    own = [installed / folder / _MODULES for folder in layout.folders]
    for folder in {*layout.folders, *layout.repository.folders_with(PACKAGE)}:
        sources = [installed / folder / _MODULES]
        # A drafted runner lies at the project's top, and imports what the agent imports.
        if folder == layout.project:
            sources = (
                own[: layout.folders.index(folder) + 1] if folder in layout.folders else sources
            )
        sources = [each for each in sources if each.is_dir()]
        target = top / folder / _MODULES
        if sources and target.parent.is_dir() and not os.path.lexists(target):
            _link(sources, target, installed.resolve(), top)


def _link(sources: list[Path], target: Path, installed: Path, top: Path) -> None:
    entries = {
        entry.relative_to(source): entry
        for source in reversed(sources)
        for entry in _packages_in(source)
    }
    own = {name: copy for name, each in entries.items() if (copy := _copy_of(each, installed, top))}
    if not own and len(sources) == 1:
        target.symlink_to(sources[0])
        return
    for name, entry in (entries | own).items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).symlink_to(entry)


def _packages_in(modules: Path) -> Iterator[Path]:
    for entry in modules.iterdir():
        yield from entry.iterdir() if entry.name.startswith("@") and entry.is_dir() else [entry]


def _copy_of(entry: Path, installed: Path, top: Path) -> Path | None:
    """Return the worktree's folder for a link to one of the repository's own packages.

    A package that is imported from a build, which git does not hold, keeps its installed copy.
    """
    if not entry.is_symlink():
        return None
    real = entry.resolve()
    if not real.is_relative_to(installed) or _MODULES in real.relative_to(installed).parts:
        return None
    copy = top / real.relative_to(installed)
    with suppress(OSError, ValueError, AttributeError):
        package = json.loads((copy / PACKAGE).read_bytes())
        files = _files_in([package.get("exports"), package.get("main")])
        if not any((real / file).exists() and not (copy / file).exists() for file in files):
            return copy
    return None


def _files_in(exports: Any) -> Iterator[str]:
    if isinstance(exports, str):
        yield exports.partition("*")[0]
    elif isinstance(exports, dict):
        yield from _files_in([value for key, value in exports.items() if key != "types"])
    elif isinstance(exports, list):
        for each in exports:
            yield from _files_in(each)
