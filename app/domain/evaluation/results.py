"""How an agent did on a case."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from app.integrations.runners.command import Ending


@dataclass(frozen=True)
class Result:
    ending: Ending
    # None is unscored, as after a rate limit. It is not a zero.
    score: float | None
    output: str | None = None
    error: str | None = None
    log: str = ""


NOT_RUN = Result(Ending.RETRYABLE, None, error="was not asked")


def mean_score(results: Iterable[Result]) -> float | None:
    scores = [result.score for result in results if result.score is not None]
    return fmean(scores) if scores else None
