"""What a verdict needs to know of one side. No result depends on the order of the values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.stats.samples import Floats, Sample
from app.stats.terms import Statistic

P95 = 0.95


@dataclass(frozen=True)
class SampleSummary:
    """Each array has one number for each row of the sample."""

    sample: Sample
    statistic: Statistic
    estimate: Floats
    # The standard deviation of the values. For p95, of "above p95".
    deviation: Floats
    design_effect: Floats

    @property
    def units(self) -> int:
        """How many sessions it has. A trace without one is its own."""
        sessions = self.sample.sessions
        return sessions.count if sessions else self.sample.n


def summarise(sample: Sample, statistic: Statistic) -> SampleSummary:
    """For a sample with at least one value, and a statistic other than SCORE."""
    if statistic is Statistic.RATE:
        if not sample.is_binary:
            raise ValueError("The values of a rate are 0 or 1.")
        estimate, deviation, effect = _share(sample, sample.rows == 1)
    elif statistic is Statistic.P95:
        estimate = sample.ordered[:, p95_rank(sample.n) - 1]
        _, deviation, effect = _share(sample, sample.rows > estimate[:, None])
    else:
        estimate, deviation, effect = _mean(sample)
    return SampleSummary(sample, statistic, estimate, deviation, effect)


def p95_rank(n: int) -> int:
    """The nearest rank, from 1. In integers, since 0.95 has no exact float."""
    return -(-19 * n // 20)


def centred(ordered: Floats) -> tuple[Floats, Floats, Floats]:
    """Offsets, a middle and a unit for each row, so that a value is (middle + offset) * unit.

    The unit keeps the squares of huge and tiny values in range. The middle makes the mean of
    constant values exact, where a rounding error could pass for a change.
    """
    largest = np.maximum(np.abs(ordered[:, :1]), np.abs(ordered[:, -1:]))
    unit = np.ldexp(0.5, np.frexp(largest)[1])
    offsets = ordered / unit
    middle = offsets[:, [ordered.shape[1] // 2]]
    offsets -= middle
    return offsets, middle, unit


def _share(sample: Sample, events: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    share = np.count_nonzero(events, axis=1) / sample.n
    deviation = np.sqrt(share * (1 - share) * sample.n / max(sample.n - 1, 1))
    return share, deviation, _design_effect(sample, events, share, deviation)


def _mean(sample: Sample) -> tuple[Floats, Floats, Floats]:
    offsets, middle, unit = centred(sample.ordered)
    shift = offsets.mean(axis=1, keepdims=True)
    offsets -= shift
    deviation = np.sqrt(np.square(offsets, out=offsets).sum(axis=1) / max(sample.n - 1, 1))
    mean = (middle + shift)[:, 0]
    scaled = np.divide(sample.rows, unit, out=offsets)
    effect = _design_effect(sample, scaled, mean, deviation)
    with np.errstate(over="ignore"):
        return mean * unit[:, 0], deviation * unit[:, 0], effect


def _design_effect(
    sample: Sample, values: Floats | NDArray[np.bool_], mean: Floats, deviation: Floats
) -> Floats:
    if sample.sessions is None:
        return np.ones(len(mean))
    standardised = values - mean[:, None]
    standardised /= np.where(deviation > 0, deviation, 1.0)[:, None]
    measured = sample.sessions.design_effect(standardised)
    # Values that never differ say nothing of how far a session's traces agree.
    return np.where(deviation > 0, measured, sample.sessions.worst_effect)
