"""Whether a revision's scores and checks let it through CI."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.core.text import counted
from app.stats import mean_gain, mean_score, sign_flip_p_value
from schemas.task_results import EvalOutcome
from schemas.verdicts import Interval, RevisionComparison

_LEAST_SCORED_SHARE = 0.95
_ALPHA = 0.05
_ROUNDING = 1e-9

Scores = Sequence[float | None]


@dataclass(frozen=True)
class Ruling:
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
    """A failure that is known decides, however many cases are unscored."""
    score = _mean(units, scores)
    comparison = None if others is None else _compare(units, scores, others)
    scored = sum(each is not None for each in scores)
    usable = comparison.scored if comparison else scored
    if failures:
        outcome, reason = EvalOutcome.FAILED, "\n".join(failures)
    elif score is None or usable < _LEAST_SCORED_SHARE * len(units):
        outcome = EvalOutcome.INCONCLUSIVE
        reason = (
            f"Only {usable} of {counted(len(units), 'case')} could be scored"
            f"{' on both sides' if comparison else ''}, and {_LEAST_SCORED_SHARE:.0%} must be."
        )
    else:
        outcome, reason = _judge(score, comparison, min_score)
    return Ruling(outcome, reason, len(units), scored, score, comparison)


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


def _compare(units: Sequence[str], scores: Scores, others: Scores) -> RevisionComparison:
    """A case that only the revision under test left unscored counts as its worst outcome."""
    pairs = list(zip(scores, others, strict=True))
    changes = [None if other is None else (own or 0.0) - other for own, other in pairs]
    sums, sizes = _by_unit(units, changes)
    return RevisionComparison(
        score=_mean(units, others),
        change=mean_gain(sums, sizes) if sums else None,
        scored=sum(None not in pair for pair in pairs),
        won=sum((change or 0) > 0 for change in changes),
        lost=sum((change or 0) < 0 for change in changes),
        p_value=sign_flip_p_value([-total for total in sums], _ALPHA) if sums else None,
    )


def _mean(units: Sequence[str], scores: Scores) -> Interval | None:
    sums, sizes = _by_unit(units, scores)
    return mean_score(sums, sizes) if sums else None


def _by_unit(units: Sequence[str], values: Iterable[float | None]) -> tuple[list[float], list[int]]:
    known = defaultdict(list)
    for unit, value in zip(units, values, strict=True):
        if value is not None:
            known[unit].append(value)
    return [sum(each) for each in known.values()], [len(each) for each in known.values()]
