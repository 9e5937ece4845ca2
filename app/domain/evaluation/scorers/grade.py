"""What a scorer is given, and what it gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from app.core.text import as_text, shorten
from app.domain.datasets import Case
from app.domain.execution import Rollout


@dataclass(frozen=True)
class Grade:
    """A score from 0 to 1, with its reason."""

    # None when the scorer failed. That is no zero.
    score: float | None
    feedback: str
    # The index of the step, and the name of the tool, that are at fault, where the scorer knows.
    step: int | None = field(default=None, kw_only=True)
    tool: str | None = field(default=None, kw_only=True)


class Scorer(Protocol):
    """Gives a rollout its grade."""

    def __call__(self, case: Case, rollout: Rollout, second_try: bool, /) -> Grade:
        """Return the grade. It may be called from several threads."""


def best_of(grades: Iterable[Grade]) -> Grade:
    """Return the highest of an output's grades against each accepted answer, or the first."""
    return max(grades, key=lambda grade: -1 if grade.score is None else grade.score)


def quoted(value: Any) -> str:
    """Return the start of a value in quotes, for feedback."""
    return repr(shorten(as_text(value), 200))
