"""A repository's files at one commit. Paths are relative to its top, which is the folder ""."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import yaml

from app.core.errors import InvalidInput
from app.core.text import decode


@dataclass(frozen=True)
class Repository:
    """A repository's files at one commit."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]

    def has(self, folder: str, name: str) -> bool:
        """Return whether the folder holds this file."""
        return joined(folder, name) in self.paths

    def text(self, folder: str, name: str) -> str:
        """Return the file's text, or "" for one that is missing or is not text."""
        try:
            return decode(self.read(joined(folder, name)) or b"", name).text
        except InvalidInput:
            return ""

    def document(self, folder: str, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """Return the parsed file, or {} if it does not parse. The installer reports that error."""
        try:
            parsed = parse(self.text(folder, name))
        except (ValueError, RecursionError, yaml.YAMLError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    def folders_with(self, name: str) -> list[str]:
        """Return the folders that hold a file of this name."""
        found = (posixpath.split(path) for path in self.paths if path.endswith(name))
        return sorted(folder for folder, file in found if file == name)


def joined(folder: str, path: str) -> str:
    """Return the normalised path inside a folder. The repository's top is ""."""
    normal = posixpath.normpath(posixpath.join(folder, path))
    return "" if normal == "." else normal


def upward(folder: str) -> list[str]:
    """Return the folder and those above it, nearest first."""
    return [folder, *upward(posixpath.dirname(folder))] if folder else [""]


def table(document: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, or {} if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
