"""The verdict's interval, which stays valid although a monitor looks again and again.

docs/statistics.md has the method. Limits are infinite here where they are unbounded.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.stats.samples import Floats
from app.stats.summaries import P95, Summary
from app.stats.terms import Statistic

_ALPHA = 0.05
# The mixture is tightest at r of about 8 to 10, so where both sides have about the same size.
_TUNING = 20


@dataclass(frozen=True)
class Limits:
    estimate: Floats
    low: Floats
    high: Floats

    def above(self, threshold: float) -> NDArray[np.bool_]:
        return self.low > threshold

    def below(self, threshold: float) -> NDArray[np.bool_]:
        return self.high < -threshold

    def within(self, threshold: float) -> NDArray[np.bool_]:
        return (self.low >= -threshold) & (self.high <= threshold)


def critical_value(n_reference: Floats, n_current: Floats, window: int) -> Floats:
    """A normal-mixture boundary. The levels of all windows of a series add up to 0.05."""
    if window < 1:
        raise ValueError("Windows count from 1.")
    alpha = _ALPHA / (window * (window + 1))
    r = _TUNING * n_current / (n_current + n_reference)
    z: Floats = np.sqrt((1 + 1 / r) * np.log((1 + r) / alpha**2))
    return z


def difference(reference: Summary, current: Summary, window: int) -> Limits:
    """Current minus reference."""
    z = critical_value(reference.n, current.n, window)
    # Near the largest float a limit overflows, which makes it unbounded.
    with np.errstate(over="ignore", invalid="ignore"):
        if current.statistic is Statistic.MEAN:
            down = up = z * _standard_error(reference, current)
        else:
            down, up = _square_and_add(reference, current, z)
        change = current.estimate - reference.estimate
        return Limits(change, change - down, change + up)


def wilson_limits(share: Floats, n: Floats, z: Floats | float) -> Limits:
    centre, scale = share + z**2 / (2 * n), 1 + z**2 / n
    spread = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    low = np.where(share > 0, (centre - spread) / scale, 0.0)
    return Limits(share, low, np.where(share < 1, (centre + spread) / scale, 1.0))


def _standard_error(reference: Summary, current: Summary) -> Floats:
    """A young window has not met its rare large values, so it gets at least the old variance."""
    old = reference.deviation * np.sqrt(reference.design_effect)
    new = np.maximum(current.deviation * np.sqrt(current.design_effect), old)
    error = np.hypot(new / np.sqrt(current.n), old / np.sqrt(reference.n))
    return np.where(np.minimum(reference.units, current.units) >= 2, error, np.inf)


def _square_and_add(reference: Summary, current: Summary, z: Floats) -> tuple[Floats, Floats]:
    """Newcombe's way to join the limits of two sides: how far to go down, and how far up."""
    old_effect = _effect(reference, current)
    new_effect = np.maximum(_effect(current, reference), old_effect)
    old = _side_limits(reference, reference.n / old_effect, z)
    new = _side_limits(current, current.n / new_effect, z)
    return (
        np.hypot(new.estimate - new.low, old.high - old.estimate),
        np.hypot(new.high - new.estimate, old.estimate - old.low),
    )


def _effect(side: Summary, other: Summary) -> Floats:
    """A side without events borrows the other's, which is nearer the truth than its worst case."""
    sessions = side.sample.sessions
    if not (sessions and other.sample.sessions) or sessions.are_few:
        return side.design_effect
    lesser = np.minimum(side.design_effect, other.design_effect)
    return np.where(side.deviation > 0, side.design_effect, lesser)


def _side_limits(side: Summary, effective_n: Floats, z: Floats) -> Limits:
    if side.statistic is Statistic.RATE:
        return wilson_limits(side.estimate, effective_n, z)
    reach, n = z * np.sqrt(P95 * (1 - P95) / effective_n), side.sample.n
    low = _order_statistic(side.sample.ordered, np.floor(n * (P95 - reach)))
    high = _order_statistic(side.sample.ordered, np.ceil(n * (P95 + reach)))
    return Limits(side.estimate, low, high)


def _order_statistic(ordered: Floats, rank: Floats) -> Floats:
    n = ordered.shape[1]
    index = np.clip(rank, 1, n).astype(np.intp) - 1
    value = np.take_along_axis(ordered, index[:, None], axis=1)[:, 0]
    return np.where(rank < 1, -np.inf, np.where(rank > n, np.inf, value))
