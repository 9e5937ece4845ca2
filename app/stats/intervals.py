"""95% intervals for means. A group of cases counts as one unit."""

from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from schemas.verdicts import Interval

_Z = NormalDist().inv_cdf(0.975)
_DRAWS = 20_000
_MOST_LEVELS = 200


def wilson(share: float, n: float) -> Interval:
    """Return Wilson's interval for a share of n units."""
    spread = _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    centre, scale = share + _Z**2 / (2 * n), 1 + _Z**2 / n
    return Interval(share, max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale))


def mean_score(sums: ArrayLike, sizes: ArrayLike) -> Interval:
    """Return the interval of a mean score, from each group's sum and size.

    It is Wilson's, on Kish's effective number of units, which assumes that a group's cases agree.
    """
    counts = np.asarray(sizes, dtype=float)
    return wilson(float(np.sum(sums) / counts.sum()), counts.sum() ** 2 / (counts**2).sum())


def mean_gain(sums: ArrayLike, sizes: ArrayLike) -> Interval:
    """Return a Wald interval on paired differences, after adding one won and one lost unit.

    Without those two, the interval has no width when all cases agree, and covers too rarely when
    few differ.
    """
    estimate = float(np.sum(sums) / np.sum(sizes))
    typical = float(np.mean(np.asarray(sizes)))
    totals, counts = np.append(sums, [typical, -typical]), np.append(sizes, [typical, typical])
    centre = float(totals.sum() / counts.sum())
    spread = _Z * sqrt(((totals - centre * counts) ** 2).sum()) / float(counts.sum())
    return Interval(estimate, max(-1.0, centre - spread), min(1.0, centre + spread))


def mean_amount(sums: ArrayLike, sizes: ArrayLike) -> Interval:
    """Return Student's interval for a mean without bounds, such as latency. It needs two units."""
    totals, counts = np.asarray(sums, dtype=float), np.asarray(sizes, dtype=float)
    n, estimate = counts.size, float(totals.sum() / counts.sum())
    error = sqrt(((totals - estimate * counts) ** 2).sum() * n / (n - 1)) / float(counts.sum())
    spread = float(stdtrit(n - 1, 0.975)) * error
    return Interval(estimate, estimate - spread, estimate + spread)


def lower_bound(changes: ArrayLike) -> float:
    """A one-sided 95% bound on the mean of values from -1 to 1, also for a handful of them.

    Gaffke's bound: the 5th percentile of the mean under uniformly random weights, after adding
    one worst value. That value stands for the rare loss that a small sample has not met, which
    Wald's and Student's bounds overlook. For two levels it is the Clopper-Pearson bound.
    """
    values = np.append(np.asarray(changes, dtype=float), -1.0)
    if np.unique(values).size > _MOST_LEVELS:
        values = np.floor(values * _MOST_LEVELS) / _MOST_LEVELS
    levels, counts = np.unique(values, return_counts=True)
    if levels.size == 2:
        return float(-1 + (levels[1] + 1) * betaincinv(counts[1], counts[0], 0.05))
    weights = np.random.default_rng(0).standard_gamma(counts, (_DRAWS, levels.size))
    return float(np.quantile(weights @ levels / weights.sum(axis=1), 0.05))
