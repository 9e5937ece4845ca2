"""Decides whether a revision's scores and checks pass `ratchet eval`."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.text import counted
from app.domain.changes.comparison import LEAST_COVERAGE, PairedComparison, Scores
from app.stats import mean_score, sign_flip_p_value
from schemas.task_results import EvalOutcome
from schemas.verdicts import Interval, RevisionComparison

_ALPHA = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ruling:
    """The outcome of `ratchet eval`, with the figures behind it."""

    outcome: EvalOutcome
    reason: str
    cases: int
    scored: int
    score: Interval | None
    comparison: RevisionComparison | None


def rule(
    units: Sequence[str],
    scores: Scores,
    others: Scores | None,
    min_score: float | None,
    failures: Sequence[str],
) -> Ruling:
    """Judge a revision's scores, beside those of another revision if one is given.

    A failed check decides, however many cases are unscored.
    """
    alone = PairedComparison.of_scores(units, scores, scores)
    score = mean_score(alone.after, alone.sizes) if alone.scored else None
    comparison = (
        None if others is None else _compare(PairedComparison.of_scores(units, others, scores))
    )
    usable = comparison.scored if comparison else alone.scored
    if failures:
        outcome, reason = EvalOutcome.FAILED, "\n".join(failures)
    elif score is None or usable < LEAST_COVERAGE * len(units):
        outcome = EvalOutcome.INCONCLUSIVE
        reason = (
            f"Only {usable} of {counted(len(units), 'case')} could be scored"
            f"{' on both sides' if comparison else ''}, and {LEAST_COVERAGE:.0%} must be."
        )
    else:
        outcome, reason = _judge(score, comparison, min_score)
    return Ruling(outcome, reason, len(units), alone.scored, score, comparison)


def _judge(
    score: Interval, comparison: RevisionComparison | None, min_score: float | None
) -> tuple[EvalOutcome, str]:
    is_low = min_score is not None and score.estimate < min_score - _ROUNDING
    reason = f"The score is {score.estimate:.1%}"
    if min_score is not None:
        reason += f", which {'is below' if is_low else 'reaches'} the minimum of {min_score:.1%}"
    is_worse = False
    if comparison and comparison.change and comparison.p_value is not None:
        is_worse = comparison.p_value <= _ALPHA
        reason += (
            f". It changed by {100 * comparison.change.estimate:+.1f} points, which is "
            f"{'a' if is_worse else 'no'} clear regression (p = {comparison.p_value:.2g})"
        )
    elif min_score is None:
        reason += ". No minimum or other revision was given, so only the checks could fail"
    return (EvalOutcome.FAILED if is_low or is_worse else EvalOutcome.PASSED), reason + "."


def _compare(pairs: PairedComparison) -> RevisionComparison:
    other, _, change = pairs.intervals() or (None, None, None)
    losses = [-difference for difference in pairs.differences]
    p_value = sign_flip_p_value(losses, _ALPHA) if losses else None
    return RevisionComparison(other, change, pairs.scored, pairs.won, pairs.lost, p_value)
