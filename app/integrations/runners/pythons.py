"""Finds Pythons for agents, and tells whether one satisfies a project's manifest."""

import importlib.metadata
import json
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from app.core.errors import InvalidInput, Unavailable
from app.core.programs import installed
from app.core.settings import settings
from app.core.text import digest
from app.integrations.manifests import PythonManifest

# The script that serves a Python function to a runner. It runs in the agent's Python.
CALLABLE_HOST = Path(__file__).with_name("callable_host.py")

_VENV_NAMES = (".venv", "venv", "env", ".env")
_OWN_PACKAGES = {"app", "workers", "schemas", "agent_ratchet_launcher"}
# In order of preference: libraries take a while to publish wheels for a new Python.
_VERSIONS = ("3.12", "3.13", "3.11", "3.10", "3.14", "3.9", "3.15", "3.8")
_PROBE = """
import importlib.metadata, importlib.util, json, platform, sys
found = reversed(list(importlib.metadata.distributions()))
print(json.dumps({
    "prefix": sys.prefix,
    "version": platform.python_version(),
    "libraries": {each.metadata["Name"] or "": each.version for each in found},
    "has_packages": all(map(importlib.util.find_spec, sys.argv[1:])),
}))
"""


@dataclass(frozen=True)
class Interpreter:
    """A Python, and the libraries that it has."""

    prefix: str
    version: str
    # The version of each installed distribution, by its canonical name.
    libraries: dict[str, str]
    # Whether it can import the packages that it was asked about.
    has_packages: bool = True

    @property
    def is_ratchets(self) -> bool:
        """Whether it is the one that runs Ratchet."""
        return _is_ratchets(Path(self.prefix))

    def conflicts(self, manifest: PythonManifest, with_pins: bool = False) -> list[str]:
        """Return what it has in a version that the manifest, or also its lock file, excludes."""
        found = [] if _allows(manifest.python, self.version) else [f"Python {self.version}"]
        for name, requirement in self._required(manifest):
            if version := self.libraries.get(name):
                locked = manifest.pins.get(name, version) if with_pins else version
                if locked != version or not _allows(requirement.specifier, version):
                    found.append(f"{name} {version}")
        return found

    def missing(self, manifest: PythonManifest) -> list[str]:
        """Return the manifest's requirements that it lacks."""
        return [name for name, _ in self._required(manifest) if name not in self.libraries]

    def _required(self, manifest: PythonManifest) -> Iterator[tuple[str, Requirement]]:
        python = {
            "python_version": ".".join(self.version.split(".")[:2]),
            "python_full_version": self.version,
        }
        for requirement in manifest.requirements:
            if not requirement.marker or requirement.marker.evaluate(python):
                yield canonicalize_name(requirement.name), requirement


def _allows(wanted: SpecifierSet, version: str) -> bool:
    return not wanted or wanted.contains(version, prereleases=True)


def inspect_python(program: str, packages: list[str]) -> Interpreter | None:
    """Return what this Python has installed, or None if it does not run."""
    try:
        probe = subprocess.run(
            [program, "-E", "-c", _PROBE, *packages],
            cwd=settings().home, capture_output=True, text=True, timeout=60, check=True,
        )  # fmt: skip
        found = json.loads(probe.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None
    libraries = {canonicalize_name(name): version for name, version in found["libraries"].items()}
    return Interpreter(**{**found, "libraries": libraries})


@cache
def ratchets_interpreter() -> Interpreter:
    """Return the Python that runs Ratchet."""
    found = reversed(list(importlib.metadata.distributions()))
    libraries = {str(canonicalize_name(each.name or "")): each.version for each in found}
    return Interpreter(sys.prefix, platform.python_version(), libraries)


def python_for(wanted: SpecifierSet, path: str) -> str:
    """Return a Python of such a version that can make a venv: the user's, or conda-forge's."""
    versions = [each for each in _VERSIONS if any(wanted.filter(f"{each}.{n}" for n in range(30)))]
    names = ["python3", "python", *(f"python{version}" for version in versions)]
    for program in filter(
        None, [*(shutil.which(name, path=path) for name in names), sys.executable]
    ):
        found = inspect_python(program, ["ensurepip"])
        if found and found.has_packages and _allows(wanted, found.version):
            return program
    problem = f"The project needs Python {wanted}, which is not on the PATH."
    if not versions:
        raise InvalidInput(f"{problem} Install it, or give the project a .venv.")
    try:
        return str(installed("python", versions[0], "give the project a .venv") / "python")
    except Unavailable as error:
        raise InvalidInput(f"{problem} {error}") from None


def has_venv(folder: Path) -> bool:
    """Return whether a folder holds a virtual environment."""
    return any((folder / name / "bin" / "python").exists() for name in _VENV_NAMES)


def venv_in(folder: Path) -> Path | None:
    """Return a folder's virtual environment. For Ratchet's own, it returns `loaned_venv()`."""
    found = (folder / name for name in _VENV_NAMES if (folder / name / "bin" / "python").exists())
    environment = next(found, None)
    return loaned_venv() if environment and _is_ratchets(environment) else environment


def folders_installed_in(environment: Path, top: Path) -> list[str]:
    """Return the folders under `top` from which pip or uv installed a package, relative to it."""
    folders = []
    for record in sorted(environment.glob("lib/*/site-packages/*.dist-info/direct_url.json")):
        with suppress(OSError, ValueError, KeyError):
            url = json.loads(record.read_bytes())["url"]
            if url.startswith("file://"):
                folder = Path(unquote(url.removeprefix("file://"))).resolve()
                folders.append(folder.relative_to(top.resolve()).as_posix())
    return folders


def loaned_venv() -> Path:
    """Return an environment with Ratchet's libraries.

    Its own `app` would hide a user's, and is left out.
    """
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
    """Add commands such as pytest, which start with the loaned Python."""
    for entry_point in importlib.metadata.entry_points(group="console_scripts"):
        if entry_point.module.split(".")[0] not in _OWN_PACKAGES:
            call = f"import sys, {entry_point.module} as m; sys.exit(m.{entry_point.attr}())"
            script = folder / entry_point.name
            script.write_text(f'#!/bin/sh\nexec "$(dirname "$0")/python" -c \'{call}\' "$@"\n')
            script.chmod(0o755)


def _is_ratchets(prefix: Path) -> bool:
    return prefix.resolve() == Path(sys.prefix).resolve()
