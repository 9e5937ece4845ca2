"""A finalist beside the baseline on the holdout, in the goal's own unit."""

from collections import defaultdict
from collections.abc import Sequence

from app.domain.search import Objective, Rollouts
from app.stats import mean_amount, mean_gain, mean_score
from schemas.verdicts import Interval


class Pairs:
    """Summed for each unit, since the cases of a unit are one piece of evidence."""

    def __init__(
        self, objective: Objective, units: Sequence[str], baseline: Rollouts, finalist: Rollouts
    ) -> None:
        self._is_amount = objective.goal.is_amount
        self.cases = len(units)
        self.scored = sum(
            objective.is_scored(before) and objective.is_scored(after)
            for before, after in zip(baseline, finalist, strict=True)
        )
        by_unit = defaultdict(list)
        for unit, pair in zip(units, objective.pairs(baseline, finalist), strict=True):
            if pair:
                by_unit[unit].append(pair)
        self.gains = [objective.gain(pair) for unit in by_unit.values() for pair in unit]
        self.sizes = [len(unit) for unit in by_unit.values()]
        self.before = [sum(before for before, _ in unit) for unit in by_unit.values()]
        self.after = [sum(after for _, after in unit) for unit in by_unit.values()]
        self.differences = list(map(objective.gain, zip(self.before, self.after, strict=True)))

    @property
    def scale(self) -> float:
        """What a gain is divided by to give an effect."""
        return sum(self.before) / sum(self.sizes) if self._is_amount else 1.0

    def intervals(self) -> tuple[Interval, Interval, Interval] | None:
        """Of the baseline, the finalist and the gain. None with too few units."""
        if len(self.sizes) < (2 if self._is_amount else 1):
            return None
        side, gain = (_amount, mean_amount) if self._is_amount else (mean_score, mean_gain)
        sizes = self.sizes
        return side(self.before, sizes), side(self.after, sizes), gain(self.differences, sizes)


def _amount(sums: Sequence[float], sizes: Sequence[int]) -> Interval:
    found = mean_amount(sums, sizes)
    return Interval(found.estimate, max(found.low, 0.0), found.high)
