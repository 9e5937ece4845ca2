"""What Ratchet knows of a command-line program that edits code."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Invocation:
    """The model, credentials and limit for one run of a program."""

    model: str | None
    # Those of the program's `variables` that are set.
    variables: Mapping[str, str]
    has_key: bool
    max_cost_usd: float | None


@dataclass(frozen=True)
class Launch:
    """The arguments, variables and files with which a program is started."""

    arguments: list[str]
    variables: dict[str, str]
    # Written into its empty home, by path.
    home_files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EditorReport:
    """What a program said of its own run."""

    message: str = ""
    error: str | None = None
    tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Program:
    """How to start an editing program, and how to read its output."""

    name: str
    package: str
    keys: tuple[str, ...]
    url_variable: str
    # Where a person's login is kept, in their home.
    login_paths: tuple[str, ...]
    launch: Callable[[Invocation], Launch]
    # Reads its JSON events. None when it gave no result.
    read_report: Callable[[list[dict[str, Any]], str | None], EditorReport | None]
    keeps_a_cost_limit: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the environment variables that hold its keys and its URL."""
        return (*self.keys, self.url_variable)


def json_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Yield the lines that are JSON objects."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(line), dict):
                yield value


def number_in(record: object, name: str) -> float | None:
    """Return a record's number under that name, if it is a plausible count or cost."""
    value = record.get(name) if isinstance(record, dict) else None
    return value if type(value) in (int, float) and 0 <= (value or 0) < 1e12 else None
