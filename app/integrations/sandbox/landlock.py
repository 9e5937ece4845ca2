"""The sandbox where Linux refuses namespaces, as in Docker: the kernel's Landlock."""

import sys
from pathlib import Path

from app.integrations.sandbox.confinement import Access, Confinement, Launcher

_SCRIPT = Path(__file__).with_name("landlock_script.py")
# Python's multiprocessing needs /dev/shm. Disks are left out, since root could read them raw.
_DEVICES = (
    "null", "zero", "full", "random", "urandom", "tty", "shm",
    "nvidia*", "dri", "kfd", "dxg",
)  # fmt: skip


def launcher(confinement: Confinement) -> Launcher:
    """Return how Landlock applies a confinement."""
    rules = {Path("/"): Access.READ, Path("/dev"): Access.HIDDEN}
    for device in (path for pattern in _DEVICES for path in Path("/dev").glob(pattern)):
        rules[device.resolve()] = Access.WRITE
    for path, access in confinement.rules().items():
        if access is not Access.REMOVED:
            rules[path] = Access.READ if access is Access.THROWAWAY else access
    arguments = [f"{access}:{path}" for path, access in rules.items()]
    # A folder's rights pass to all that it holds, so one with a stricter rule inside gets none.
    stricter = [path for path, access in rules.items() if access is not Access.WRITE]
    open_folders = [
        path
        for path, access in rules.items()
        if access is Access.WRITE and not any(path in other.parents for other in stricter)
    ]
    return Launcher([sys.executable, "-I", "-S", str(_SCRIPT), *arguments, "--"], open_folders)
