"""Whether an edited file still parses."""

import json
import tomllib
import warnings
from collections.abc import Callable

import yaml

from app.core.errors import InvalidInput
from app.core.text import one_line, shorten
from app.syntax import Unreadable, decode_source, language_of, read_source

Reader = Callable[[str, str], object]


def why_unparsable(path: str, old: bytes | None, new: bytes) -> str | None:
    """A reader that stumbles at the old file too, as at JSON with comments, has no say."""
    for reader in _readers(path):
        if (problem := _problem(reader, path, new)) and not (old and _problem(reader, path, old)):
            return problem
    return None


def _readers(path: str) -> list[Reader]:
    suffix = path.lower().rpartition(".")[2]
    return [*([_read_code] if language_of(path) else []), *_BY_SUFFIX.get(suffix, [])]


def _problem(reader: Reader, path: str, content: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            reader(path, decode_source(path, content).text)
    except (
        Unreadable, InvalidInput, SyntaxError, ValueError, RecursionError, MemoryError,
        yaml.YAMLError,
    ) as error:  # fmt: skip
        return shorten(one_line(str(error)), 200)
    return None


def _read_code(path: str, text: str) -> None:
    if line := read_source(path, text).unread_line:
        raise Unreadable(f"a syntax error in line {line}")


# Python's compiler also finds what the grammar lets pass, such as a stray indent.
_BY_SUFFIX: dict[str, list[Reader]] = {
    "py": [lambda path, text: compile(text, path, "exec", dont_inherit=True)],
    "json": [lambda _, text: json.loads(text)],
    "toml": [lambda _, text: tomllib.loads(text)],
    "yaml": [lambda _, text: list(yaml.compose_all(text, yaml.SafeLoader))],
    "yml": [lambda _, text: list(yaml.compose_all(text, yaml.SafeLoader))],
}
