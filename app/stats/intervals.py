"""95% intervals for mean scores between 0 and 1. A group of cases counts as one unit."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def wilson(share: float, n: float) -> Interval:
    spread = _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    centre, scale = share + _Z**2 / (2 * n), 1 + _Z**2 / n
    return Interval(share, max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale))


def mean_score(sums: ArrayLike, sizes: ArrayLike) -> Interval:
    """Wilson's interval on Kish's effective number of units, which assumes that groups agree."""
    counts = np.asarray(sizes, dtype=float)
    return wilson(float(np.sum(sums) / counts.sum()), counts.sum() ** 2 / (counts**2).sum())


def mean_gain(sums: ArrayLike, sizes: ArrayLike) -> Interval:
    """A Wald interval on paired differences, after adding one won and one lost unit.

    Without those two, the interval has no width when all cases agree, and covers too rarely
    when few differ.
    """
    estimate = float(np.sum(sums) / np.sum(sizes))
    typical = float(np.mean(np.asarray(sizes)))
    totals, counts = np.append(sums, [typical, -typical]), np.append(sizes, [typical, typical])
    centre = float(totals.sum() / counts.sum())
    spread = _Z * sqrt(((totals - centre * counts) ** 2).sum()) / float(counts.sum())
    return Interval(estimate, max(-1.0, centre - spread), min(1.0, centre + spread))
