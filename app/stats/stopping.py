"""The rules by which a paired test stops early, and the correction of its estimate for that.

docs/concepts/verification.md explains the idea.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from app.stats.samples import Floats
from schemas.verdicts import Interval

_FIRST_LOOK, _GROWTH, _LAST_EARLY_SHARE = 30, 1.28, 0.8
# A look at this share of the units may have spent _EARLY_SPENDING times that share of alpha.
_EARLY_SPENDING = 0.5
_Z = NormalDist().inv_cdf(0.975)
_ONE_SIDED_Z, _HOPEFUL_Z = NormalDist().inv_cdf(0.95), NormalDist().inv_cdf(0.995)
_PATHS, _BISECTIONS = 2000, 16


@dataclass(frozen=True)
class StoppingRule:
    """When a test of so many units looks at its results, and what ends it there.

    Gains are means of paired differences, and `spread` is their standard deviation for one unit.
    """

    units: int
    alpha: float
    least_gain: float = 0
    may_win_early: bool = True

    @property
    def looks(self) -> list[int]:
        """After how many units the test looks. The last look has them all."""
        looks, count = [], _FIRST_LOOK
        while count <= _LAST_EARLY_SHARE * self.units:
            looks.append(count)
            count = 5 * ceil(count * _GROWTH / 5 - 0.5)
        return [*looks, self.units]

    def share_of_alpha(self, look: int) -> float:
        """Return the share of alpha that all looks up to this one may spend together."""
        if look == self.units:
            return 1.0
        return _EARLY_SPENDING * look / self.units if self.may_win_early else 0.0

    def is_large(self, look: int, gain: Floats | float, spread: float) -> NDArray[np.bool_]:
        """Return whether the gain is so far above the least that the rest would hardly undo it."""
        return np.asarray(gain - _ONE_SIDED_Z * spread / sqrt(look) >= self.least_gain)

    def is_futile(self, look: int, gain: Floats | float, spread: float) -> NDArray[np.bool_]:
        """Return whether the test would fail even if the rest gained at the 99% upper limit."""
        hoped = gain + _HOPEFUL_Z * spread / sqrt(look)
        final = (look * gain + (self.units - look) * hoped) / self.units
        significant = NormalDist().inv_cdf(1 - self.alpha) * spread / sqrt(self.units)
        return np.asarray(final < max(self.least_gain, significant))

    def corrected(self, look: int, gain: Interval) -> Interval:
        """Return the estimate and 95% interval of a gain at which the test stopped early.

        Tests are simulated with normal differences. The estimate is the true gain whose tests end
        on the observed mean on average (Whitehead, 1986). The limits are the true gains whose tests
        end beyond it 1 time in 40 (Emerson and Fleming, 1990), and no narrower than the plain ones.
        """
        spread, looks = spread_of(gain, look), np.array(self.looks)
        steps = np.sqrt(np.diff(looks, prepend=0))
        noise = np.random.default_rng(0).standard_normal((_PATHS, looks.size))
        errors = spread * np.cumsum(np.vstack([noise, -noise]) * steps, axis=1) / looks

        def solve(statistic: Callable[[Floats], float]) -> float:
            low, high = (gain.estimate + sign * 6 * spread / sqrt(look) for sign in (-1, 1))
            for _ in range(_BISECTIONS):
                middle = (low + high) / 2
                is_above = statistic(self._ends(middle + errors, spread)) > gain.estimate
                low, high = (low, middle) if is_above else (middle, high)
            return (low + high) / 2

        estimate = solve(lambda ends: float(ends.mean()))
        is_unbiased = abs(estimate - gain.estimate) < 0.001 * spread
        return Interval(
            gain.estimate if is_unbiased else estimate,
            min(gain.low, solve(lambda ends: float(np.quantile(ends, 0.975)))),
            max(gain.high, solve(lambda ends: float(np.quantile(ends, 0.025)))),
        )

    def _ends(self, means: Floats, spread: float) -> Floats:
        """Return the mean at which each simulated test ends, from its means at every look."""
        ends = means[:, -1]
        for place, look in reversed(list(enumerate(self.looks[:-1]))):
            gain = means[:, place]
            stops = self.is_futile(look, gain, spread)
            if level := self.alpha * self.share_of_alpha(look):
                # Earlier looks and the exact test's whole steps take about half of the level.
                z = NormalDist().inv_cdf(1 - level / 2)
                wins = gain >= z * np.sqrt((spread**2 + gain**2) / look)
                stops = stops | (wins & self.is_large(look, gain, spread))
            ends = np.where(stops, gain, ends)
        return ends


def spread_of(gain: Interval, units: int) -> float:
    """Return the standard deviation for one unit that a gain's 95% interval implies."""
    return (gain.high - gain.low) / (2 * _Z) * sqrt(units)
