"""What a scorer is given, and what it gives."""

from dataclasses import dataclass
from typing import Any, Protocol

from app.core.text import as_text, shorten


@dataclass(frozen=True)
class Submission:
    input: Any
    # None in a dataset without labels.
    expected: Any
    output: Any


@dataclass(frozen=True)
class Grade:
    # None when the scorer failed. That is no zero.
    score: float | None
    feedback: str


class Scorer(Protocol):
    def __call__(self, submission: Submission, second_try: bool, /) -> Grade:
        """Called from several threads."""


def quoted(value: Any) -> str:
    return repr(shorten(as_text(value), 200))
