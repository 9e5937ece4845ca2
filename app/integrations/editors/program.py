"""What Ratchet knows of a command-line program that edits code."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Invocation:
    model: str | None
    # Those of the program's `variables` that are set.
    variables: Mapping[str, str]
    has_key: bool
    max_cost_usd: float | None


@dataclass(frozen=True)
class Launch:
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
    name: str
    package: str
    keys: tuple[str, ...]
    url_variable: str
    # Where a person's login is kept, in their home.
    login_paths: tuple[str, ...]
    launch: Callable[[Invocation], Launch]
    # Reads its JSON events. None when it gave no result.
    account: Callable[[list[dict[str, Any]], str | None], EditorReport | None]
    keeps_a_cost_limit: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.keys, self.url_variable)


def json_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(line), dict):
                yield value


def amount(record: object, name: str) -> float | None:
    value = record.get(name) if isinstance(record, dict) else None
    return value if type(value) in (int, float) and 0 <= (value or 0) < 1e12 else None
