"""A slot's address: its file, then after # its keys or the name of its literal."""

import re
from collections.abc import Sequence

from app.syntax import language_of

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml")


def join_address(path: str, selector: str) -> str:
    return f"{path}#{selector}" if selector else path


def split_address(address: str) -> tuple[str, str]:
    """Any other # is part of a name."""
    for mark in re.finditer("#", address):
        path = address[: mark.start()]
        if language_of(path) or path.lower().endswith(DATA_SUFFIXES):
            return path, address[mark.end() :]
    return address, ""


def join_keys(keys: Sequence[str]) -> str:
    return ".".join(re.sub(r"([\\.])", r"\\\1", key) for key in keys)


def split_keys(selector: str) -> tuple[str, ...]:
    keys = re.findall(r"(?:\\.|[^.\\])+", selector)
    return tuple(re.sub(r"\\(.)", r"\1", key) for key in keys)
