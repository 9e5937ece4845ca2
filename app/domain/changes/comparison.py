"""The paired comparison of a candidate with its baseline.

Go's verification, the guardrail on quality, `ratchet eval` and a proposal's test all use it.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, log
from statistics import fmean
from typing import Self

from app.core.text import counted
from app.core.unknowns import known_mean
from app.domain.changes.models import Means
from app.domain.execution import Rollout
from app.stats import lower_bound, mean_amount, mean_gain, mean_score
from schemas.verdicts import Interval, QualityGuardrailResult

Scores = Sequence[float | None]
# The baseline's value on a case, and the candidate's.
Pair = tuple[float, float]

DEFAULT_MARGIN = 0.10
# The share of cases that must be scored for a result to count.
LEAST_COVERAGE = 0.95


class PairedComparison:
    """Two revisions' values on the same cases, summed by unit, since a unit counts once in a test.

    A gain is above 0 where the candidate is better. For an amount, such as cost, lower is better.
    """

    def __init__(
        self, units: Sequence[str], pairs: Sequence[Pair | None], scored: int, is_amount: bool
    ) -> None:
        self._is_amount = is_amount
        # `scored` counts the cases that have a real value on both sides.
        self.cases, self.scored = len(units), scored
        by_unit = defaultdict(list)
        for unit, pair in zip(units, pairs, strict=True):
            if pair:
                by_unit[unit].append(pair)
        self.gains = [gain_of(pair, is_amount) for unit in by_unit.values() for pair in unit]
        self.won = sum(gain > 0 for gain in self.gains)
        self.lost = sum(gain < 0 for gain in self.gains)
        self.sizes = [len(unit) for unit in by_unit.values()]
        self.before = [sum(before for before, _ in unit) for unit in by_unit.values()]
        self.after = [sum(after for _, after in unit) for unit in by_unit.values()]
        sums = zip(self.before, self.after, strict=True)
        self.differences = [gain_of(pair, is_amount) for pair in sums]

    @classmethod
    def of_scores(cls, units: Sequence[str], baseline: Scores, candidate: Scores) -> Self:
        """Pair scores from 0 to 1. A case that only the candidate left unscored counts as 0."""
        both = list(zip(baseline, candidate, strict=True))
        pairs = [None if before is None else (before, after or 0.0) for before, after in both]
        return cls(units, pairs, sum(None not in pair for pair in both), is_amount=False)

    @property
    def scale(self) -> float:
        """What a gain is divided by to give an effect."""
        return sum(self.before) / sum(self.sizes) if self._is_amount else 1.0

    def intervals(self) -> tuple[Interval, Interval, Interval] | None:
        """Return the means of the baseline, the candidate and the gain. None with too few units."""
        if len(self.sizes) < (2 if self._is_amount else 1):
            return None
        side, gain = (_amount, mean_amount) if self._is_amount else (mean_score, mean_gain)
        sizes = self.sizes
        return side(self.before, sizes), side(self.after, sizes), gain(self.differences, sizes)


def gain_of(pair: Pair, is_amount: bool) -> float:
    """Return by how much the candidate's value is better than the baseline's."""
    before, after = pair
    return before - after if is_amount else after - before


def _amount(sums: Sequence[float], sizes: Sequence[int]) -> Interval:
    found = mean_amount(sums, sizes)
    return Interval(found.estimate, max(found.low, 0.0), found.high)


def quality_guardrail(
    units: Sequence[str],
    baseline: Scores,
    candidate: Scores,
    margin: float = DEFAULT_MARGIN,
) -> QualityGuardrailResult:
    """Return whether the candidate's loss of quality is shown to be within the margin."""
    pairs = PairedComparison.of_scores(units, baseline, candidate)
    if not (changes := pairs.gains):
        reason = "No case could be scored, so the change in quality is unknown."
        return QualityGuardrailResult(margin >= 1, None, None, margin, 0, reason)
    change = fmean(changes)
    # The bound weighs units alike, so it could overlook the loss of one large group.
    by_unit = [total / size for total, size in zip(pairs.differences, pairs.sizes, strict=True)]
    bound = min(change, lower_bound(by_unit))
    holds = bound > -margin or margin >= 1
    reason = (
        f"Quality changed by {100 * change:+.1f} points on {counted(len(changes), 'case')}. Its "
        f"95% lower bound is {100 * bound:+.1f}, {'and' if holds else 'but'} must be above "
        f"{-100 * margin:+.1f}."
    )
    return QualityGuardrailResult(holds, change, bound, margin, len(changes), reason)


def fewest_units(margin: float) -> int:
    """Return how many units it takes for a candidate with equal scores to clear the margin."""
    return ceil(log(0.05) / log(1 - margin)) if margin < 1 else 0


def means(rollouts: Sequence[Rollout]) -> Means:
    """Return the means of the rollouts."""
    answered = [rollout for rollout in rollouts if rollout.reliability == 1]
    priced = [rollout.cost_usd for rollout in answered if rollout.cost_usd is not None]
    return Means(
        known_mean(rollout.score for rollout in rollouts),
        known_mean(rollout.quality for rollout in rollouts),
        known_mean(rollout.reliability for rollout in rollouts),
        known_mean(rollout.latency_ms for rollout in answered),
        known_mean(priced) if len(priced) >= LEAST_COVERAGE * len(answered) else None,
    )
