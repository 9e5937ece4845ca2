"""Made-up traffic: failures and log-normal latency, with sessions and drift."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, sqrt

import numpy as np
from scipy.special import ndtri

from app.stats.samples import Floats
from app.stats.terms import Statistic

PER_HOUR = 12
FAILURE_RATE = 0.15
_MEDIAN_MS = 1000
_SIGMA = 1.0
# 2 points of the failure rate, and a tenth of the true mean and p95.
USUAL_THRESHOLDS = {
    Statistic.RATE: 0.02,
    Statistic.MEAN: 0.1 * _MEDIAN_MS * exp(_SIGMA**2 / 2),
    Statistic.P95: 0.1 * _MEDIAN_MS * exp(_SIGMA * ndtri(0.95)),
}

# From the hours since the deployment, to the failure rate then.
Course = Callable[[Floats], Floats]


def steady(hours: Floats) -> Floats:
    return np.full_like(hours, FAILURE_RATE)


def falling(hours: Floats) -> Floats:
    return np.where(hours < 0, FAILURE_RATE, 0.08)


def daily_rhythm(hours: Floats) -> Floats:
    return FAILURE_RATE + 0.1 * np.sin(2 * np.pi * hours / 24)


def quiet_weekends(hours: Floats) -> Floats:
    """The deployment is at the start of a Wednesday."""
    return np.where((hours // 24 + 2) % 7 >= 5, 0.05, FAILURE_RATE)


def creeping(hours: Floats) -> Floats:
    return FAILURE_RATE + 0.05 * hours / (30 * 24)


@dataclass(frozen=True)
class Traffic:
    """An hour's traces are one session. Each has a normal score, which decides how it fares."""

    statistic: Statistic
    # Of the scores of two traces in a session. At 1, they are copies.
    correlation: float = 0.0
    has_session_ids: bool = True
    failures: Course = steady
    # The factor by which the deployment changes latency.
    slowdown: float = 1.0

    def draw(self, generator: np.random.Generator, runs: int, hours: range) -> Floats:
        """A row for each run."""
        shared = generator.standard_normal((runs, len(hours), 1))
        own = generator.standard_normal((runs, len(hours), PER_HOUR))
        scores = sqrt(self.correlation) * shared + sqrt(1 - self.correlation) * own
        when = np.array(hours, dtype=float)[:, None]
        if self.statistic is Statistic.RATE:
            values = scores < ndtri(self.failures(when))
        else:
            values = np.where(when < 0, 1, self.slowdown) * _MEDIAN_MS * np.exp(_SIGMA * scores)
        return np.asarray(values, dtype=float).reshape(runs, -1)
