"""Scratch folders for exports. Those of a killed worker are removed by the next one."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from app.core.settings import settings


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder that is removed afterwards, and remove abandoned ones."""
    worktrees = settings().home / "worktrees"
    worktrees.mkdir(exist_ok=True)
    with FileLock(settings().home / "worktrees.lock"):
        for other in worktrees.iterdir():
            with suppress(OSError):
                # A private folder lasts as long as the folder that it belongs to.
                if (owner := other.with_suffix("")).exists():
                    os.close(_hold(owner))
                shutil.rmtree(other, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=worktrees))
        held = _hold(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(private_folder(folder), ignore_errors=True)
        os.close(held)


def private_folder(folder: Path) -> Path:
    """Return where the sandbox keeps a HOME and a TMPDIR for the commands of this folder."""
    return folder.with_name(f"{folder.name}.own")


def _hold(folder: Path) -> int:
    """Lock a folder until the descriptor is closed. Raises OSError if another process has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
