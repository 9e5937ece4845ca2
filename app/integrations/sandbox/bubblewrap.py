"""The sandbox on Linux: mount, process and IPC namespaces, set up by bubblewrap."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import psutil

from app.core.account import is_root
from app.core.errors import Unavailable
from app.core.programs import installed
from app.integrations.sandbox.confinement import Access, Confinement, Launcher

# A process namespace hides the workers, whose environment holds the keys.
_BASICS = (
    "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc",
    "--unshare-ipc", "--cap-drop", "ALL",
)  # fmt: skip
_GPUS = ("nvidia*", "dri", "kfd", "dxg")


def launcher(confinement: Confinement) -> Launcher:
    """Return how bubblewrap applies a confinement."""
    arguments, open_folders = [_program(), *_BASICS], []
    if is_root():
        # Root must still read other accounts' projects. This capability undoes no mount.
        arguments += ["--cap-add", "CAP_DAC_OVERRIDE"]
    for device in (path for pattern in _GPUS for path in Path("/dev").glob(pattern)):
        arguments += ["--dev-bind", str(device), str(device)]
    # A mount covers those beneath it, so the deepest rule comes last.
    for path, access in confinement.rules().items():
        name = str(path)
        if access in (Access.HIDDEN, Access.REMOVED):
            arguments += ["--tmpfs", name] if path.is_dir() else ["--ro-bind", os.devnull, name]
        elif access is Access.WRITE:
            arguments += ["--bind", name, name]
            open_folders.append(path)
        elif access is Access.THROWAWAY and _can_overlay(name):
            arguments += _overlay(name)
            open_folders.append(path)
        else:
            arguments += ["--ro-bind", name, name]
    return Launcher([*arguments, "--"], open_folders)


@cache
def _program() -> str:
    """Return conda-forge's build, since a distribution's may be too old for overlays."""
    system = shutil.which("bwrap")
    if system and not _starts(system):
        # The kernel refuses namespaces, so a download would not help.
        return system
    try:
        own = str(installed("bubblewrap", "0", "install your system's bubblewrap") / "bwrap")
    except Unavailable:
        if system:
            return system
        raise
    # AppArmor may allow namespaces to the distribution's build alone.
    return system if system and not _starts(own) else own


def _can_overlay(folder: str) -> bool:
    """Return whether an overlay works here. It would leave out what is mounted in the folder."""
    mounts = (partition.mountpoint for partition in psutil.disk_partitions(all=True))
    has_mounts = any(mount.startswith(f"{folder}/") for mount in mounts)
    return not has_mounts and _starts(_program(), *_overlay(folder))


def _overlay(folder: str) -> list[str]:
    return ["--overlay-src", folder, "--tmp-overlay", folder]


@cache
def _starts(program: str, *options: str) -> bool:
    command = [program, *_BASICS, *options, "/bin/sh", "-c", ":"]
    return subprocess.run(command, capture_output=True, check=False, cwd="/").returncode == 0
