"""How an agent did on a case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from app.core.unknowns import known_mean
from app.integrations.runners.command import Ending


@dataclass(frozen=True)
class Result:
    ending: Ending
    # None is unknown: after an outage or a scorer's failure, and wherever there is no scorer.
    score: float | None
    output: str | None = None
    error: str | None = None
    log: str = ""
    # Of an answer, without the start of its process and without pauses before a retry.
    latency_ms: float | None = None
    # The agent's own. A judge's are not among them.
    cost_usd: float | None = None
    tokens: float | None = None
    # Why the scorer gave this score, or why it gave none.
    feedback: str | None = None
    scorer_failed: bool = False
    # Set only where repeats were joined.
    answered_share: float | None = None
    # Of each repeat that answered. `output` is of one repeat, and shortened.
    whole_outputs: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def is_missing(self) -> bool:
        """Whether something other than the agent kept the case from being measured."""
        return self.ending is Ending.RETRYABLE or self.scorer_failed

    @property
    def reliability(self) -> float | None:
        if self.ending is Ending.RETRYABLE:
            return None
        answered = float(self.ending is Ending.ANSWERED)
        return answered if self.answered_share is None else self.answered_share


NOT_RUN = Result(Ending.RETRYABLE, None, error="was not asked")


def mean_score(results: Iterable[Result]) -> float | None:
    return known_mean(result.score for result in results)


def joined(repeats: Sequence[Result]) -> Result:
    """One result for a case: the repeats' means, with the words of the worst of them."""
    measured = [result for result in repeats if not result.is_missing]
    if len(repeats) == 1 or not measured:
        return repeats[0]
    # The repeat without a cost may be the dear one.
    is_priced = all(each.cost_usd is not None for each in measured if each.reliability)
    return replace(
        min(measured, key=lambda result: (result.ending is Ending.ANSWERED, result.score or 0)),
        score=mean_score(measured),
        latency_ms=known_mean(result.latency_ms for result in repeats),
        cost_usd=known_mean(result.cost_usd for result in measured) if is_priced else None,
        tokens=known_mean(result.tokens for result in measured),
        answered_share=known_mean(result.reliability for result in repeats),
        whole_outputs=tuple(output for result in repeats for output in result.whole_outputs),
    )
