"""Limits that stay valid although a monitor looks again and again.

docs/reference/traces.md has the method. Limits are infinite here where they are unbounded.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.stats.samples import Floats

_ALPHA = 0.05
# The mixture is tightest at r of about 8 to 10. That is a window of a quarter of the reference, so
# that a large regression is found within hours.
_TUNING = 50


@dataclass(frozen=True)
class ConfidenceLimits:
    """An estimate and its limits, with one number for each run."""

    estimate: Floats
    low: Floats
    high: Floats

    def above(self, threshold: float) -> NDArray[np.bool_]:
        """Return whether the whole interval lies above the threshold."""
        return self.low > threshold

    def below(self, threshold: float) -> NDArray[np.bool_]:
        """Return whether the whole interval lies below minus the threshold."""
        return self.high < -threshold

    def beyond(self, threshold: float) -> NDArray[np.bool_]:
        """Return whether the whole interval lies outside ± the threshold."""
        return self.above(threshold) | self.below(threshold)

    def within(self, threshold: float) -> NDArray[np.bool_]:
        """Return whether the whole interval lies inside ± the threshold."""
        return (self.low >= -threshold) & (self.high <= threshold)


def critical_value(n_reference: Floats | float, n_current: Floats | float, window: int) -> Floats:
    """Return z for a window, from a normal-mixture boundary.

    The levels of all windows of a series add up to 0.05.
    """
    if window < 1:
        raise ValueError("Windows count from 1.")
    alpha = _ALPHA / (window * (window + 1))
    r = _TUNING * n_current / (n_current + n_reference)
    z: Floats = np.sqrt((1 + 1 / r) * np.log((1 + r) / alpha**2))
    return z


def wilson_limits(share: Floats, n: Floats | float, z: Floats | float) -> ConfidenceLimits:
    """Return Wilson's limits at z for a share of n traces."""
    centre, scale = share + z**2 / (2 * n), 1 + z**2 / n
    spread = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    low = np.where(share > 0, (centre - spread) / scale, 0.0)
    return ConfidenceLimits(share, low, np.where(share < 1, (centre + spread) / scale, 1.0))
