"""Walks a project's Python files."""

import os
from collections.abc import Iterator
from pathlib import Path

from app.scanner.found import Skipped

_VENDORED = {"node_modules", "site-packages", "vendor", "third_party"}
_LARGEST_FILE = 2**20


def python_files(root: Path) -> Iterator[tuple[str, bytes] | Skipped]:
    for parent, folders, files in os.walk(root):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        for name in list(folders):
            if name in _VENDORED or os.path.exists(here / name / "pyvenv.cfg"):  # noqa: PTH110
                folders.remove(name)
                yield Skipped((here / name).relative_to(root).as_posix(), "third-party code")
        for name in sorted(files):
            if name.endswith(".py"):
                yield _read(here / name, (here / name).relative_to(root).as_posix())


def _read(file: Path, path: str) -> tuple[str, bytes] | Skipped:
    try:
        if file.is_symlink() or not file.is_file():
            return Skipped(path, "a link or special file")
        if file.stat().st_size > _LARGEST_FILE:
            return Skipped(path, "larger than 1 MiB")
        return path, file.read_bytes()
    except OSError as error:
        return Skipped(path, f"unreadable: {error.strerror}")
