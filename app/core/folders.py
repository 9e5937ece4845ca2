"""Folders that users name, and how near two paths are."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from app.core.errors import InvalidInput


def existing_folder(path: Path) -> Path:
    """Return the absolute path of a readable folder, or raise InvalidInput."""
    try:
        folder = path.expanduser().resolve(strict=True)
    except FileNotFoundError:
        raise InvalidInput(
            f"{path} does not exist. Give the folder that holds your agent."
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be opened: {error}.") from None
    if not folder.is_dir():
        raise InvalidInput(f"{path} is a file. Give the folder that holds your agent.")
    if not os.access(folder, os.R_OK | os.X_OK):
        raise InvalidInput(f"Ratchet may not read {path}. Check the folder's permissions.")
    return folder


def nearest_first(paths: Iterable[str], near: str) -> list[str]:
    """Return paths sorted by how much of their folder they share with `near`."""

    def distance(path: str) -> tuple[int, int, str]:
        shared = posixpath.commonpath([posixpath.dirname(path), posixpath.dirname(near)])
        return -len(shared), path.count("/"), path

    return sorted(paths, key=distance)
