"""A slot's address: its file, then after # its keys or the name of its literal."""

import re
from collections.abc import Sequence

from app.syntax import language_of

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml")


def join_address(path: str, selector: str) -> str:
    """Return the address of a selector in a file, as in `agent.py#PROMPT`."""
    return f"{path}#{selector}" if selector else path


def split_address(address: str) -> tuple[str, str]:
    """Return an address's path and selector. Only a # after a code or data file divides them."""
    for mark in re.finditer("#", address):
        path = address[: mark.start()]
        if language_of(path) or path.lower().endswith(DATA_SUFFIXES):
            return path, address[mark.end() :]
    return address, ""


def join_keys(keys: Sequence[str]) -> str:
    """Return the selector for nested keys, with dots inside a key escaped."""
    return ".".join(re.sub(r"([\\.])", r"\\\1", key) for key in keys)


def split_keys(selector: str) -> tuple[str, ...]:
    """Return the nested keys that a selector names."""
    keys = re.findall(r"(?:\\.|[^.\\])+", selector)
    return tuple(re.sub(r"\\(.)", r"\1", key) for key in keys)
