"""Reads frameworks.toml, which explains each key."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from pathlib import Path

from app.syntax import Language


class ConstructKind(StrEnum):
    """What a framework's call makes."""

    AGENT = "agent"
    GRAPH = "graph"
    MODEL_CALL = "model call"


@dataclass(frozen=True, eq=False)
class Framework:
    """One row of frameworks.toml: the calls by which a framework defines an agent."""

    name: str
    calls: Sequence[str]
    python: Sequence[str] = ()
    typescript: Sequence[str] = ()
    kind: str = ConstructKind.AGENT
    prompts: Sequence[str] = ()
    messages: Sequence[str] = ()
    needs: Sequence[str] = ()
    via: str = ""
    off_switch: str = ""
    any_client: bool = False
    client_name: str = ""
    decorators: Sequence[str] = ()
    default_files: dict[str, str] = field(default_factory=dict)

    def packages(self, language: Language) -> Sequence[str]:
        """Return the framework's packages in a language."""
        return self.python if language is Language.PYTHON else self.typescript

    @cached_property
    def last_names(self) -> set[str]:
        """The last part of each call's name."""
        return {call.rpartition(".")[2] for call in self.calls}

    @cached_property
    def endings(self) -> tuple[str, ...]:
        """How the full name of each call ends."""
        return tuple(f".{call}" for call in self.calls)

    def is_from(self, name: str, language: Language) -> bool:
        """Whether a module, or something in it, belongs to one of this row's packages."""
        return f"{name}.".startswith(self._beginnings[language])

    @cached_property
    def _beginnings(self) -> dict[Language, tuple[str, ...]]:
        return {
            language: tuple(
                package.removesuffix("*") + end
                for package in self.packages(language)
                for end in ([""] if package.endswith("*") else [".", "/"])
            )
            for language in Language
        }

    def owns(self, name: str, language: Language) -> bool:
        """Whether a name that ends like one of the calls, such as agno.agent.Agent, is one."""
        return self.is_from(name, language) and re.search(self.via, name) is not None


@cache
def known_frameworks() -> list[Framework]:
    """Return all rows of frameworks.toml."""
    source = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Framework(**row) for row in tomllib.loads(source)["framework"]]


def rows_called_as(name: str) -> list[Framework]:
    """Return the rows that have a call with which this full name ends."""
    return [row for row in _rows_with(name.rpartition(".")[2]) if name.endswith(row.endings)]


@lru_cache(maxsize=1024)
def _rows_with(last_name: str) -> list[Framework]:
    return [row for row in known_frameworks() if last_name in row.last_names]


@cache
def framework_packages() -> set[str]:
    """Return the Python packages of all frameworks."""
    return {package for row in known_frameworks() for package in row.python}
