"""One side's estimate, spread and own 95% interval. None depends on the order of the values."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri

from app.stats.samples import Floats, Sample
from app.stats.sequential import ConfidenceLimits, wilson_limits
from app.stats.terms import Statistic

P95 = 0.95
Z_95 = float(ndtri(0.975))
_TAILS = (0.025, 0.975)
_RESAMPLES = 2000
_KEPT_AT_EACH_END = 256
_BINS = 512
# Up to here, drawing every value costs less than drawing the counts of bins.
_MOST_DRAWN_SINGLY = 4096
_RESAMPLES_AT_ONCE = 100


@dataclass(frozen=True)
class SampleSummary:
    """A sample's estimate and spread. Each array has one number for each row."""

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
    """Summarise a sample with at least one value, by a statistic other than SCORE."""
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
    """Return the nearest rank of p95, from 1. It uses integers, since 0.95 has no exact float."""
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


def own_limits(side: SampleSummary) -> ConfidenceLimits:
    """Return a side's 95% limits: Wilson's for a rate, and the percentile bootstrap otherwise."""
    if side.statistic is Statistic.RATE:
        return wilson_limits(side.estimate, side.sample.n, Z_95)
    ordered = side.sample.ordered
    if side.sample.n == 1:
        # Resampling one value would claim certainty.
        return ConfidenceLimits(side.estimate, side.estimate - np.inf, side.estimate + np.inf)
    low, high = _p95_limits(ordered) if side.statistic is Statistic.P95 else _mean_limits(ordered)
    return ConfidenceLimits(side.estimate, low, high)


def _p95_limits(ordered: Floats) -> Floats:
    """Return the bootstrap's limits without draws: the r-th of n is Beta(r, n - r + 1)."""
    n = ordered.shape[1]
    rank = p95_rank(n)
    return ordered[:, [ceil(n * share) - 1 for share in betaincinv(rank, n - rank + 1, _TAILS)]].T


def _mean_limits(ordered: Floats) -> Floats:
    offsets, middle, unit = centred(ordered)
    resample = _drawn_singly if ordered.shape[1] <= _MOST_DRAWN_SINGLY else _drawn_from_bins
    limits = [np.quantile(resample(row, np.random.default_rng(0)), _TAILS) for row in offsets]
    return ((middle + np.array(limits)) * unit).T


def _drawn_singly(values: Floats, generator: np.random.Generator) -> Floats:
    shape = (_RESAMPLES_AT_ONCE, len(values))
    return np.concatenate(
        [
            values[generator.integers(len(values), size=shape)].mean(axis=1)
            for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE)
        ]
    )


def _drawn_from_bins(ordered: Floats, generator: np.random.Generator) -> Floats:
    """Return resampled means of a large sample, drawing counts of bins.

    The extremes skew a mean, so they are drawn singly. Within a bin, noise is normal.
    """
    n, kept = len(ordered), _KEPT_AT_EACH_END
    extremes, inner = np.concatenate([ordered[:kept], ordered[-kept:]]), ordered[kept:-kept]
    starts = np.arange(_BINS) * len(inner) // _BINS
    sizes = np.diff(starts, append=len(inner))
    means = np.add.reduceat(inner, starts) / sizes
    variances = np.add.reduceat((inner - np.repeat(means, sizes)) ** 2, starts) / sizes
    # Drawing an index costs a tenth of drawing a count. Hundreds are taken, so never none.
    taken = generator.binomial(n, len(extremes) / n, _RESAMPLES)
    drawn = extremes[generator.integers(len(extremes), size=taken.sum())]
    counts = generator.multinomial(n - taken, sizes / len(inner))
    # Not matrix products, whose rounding can depend on the number of threads.
    sums: Floats = np.add.reduceat(drawn, taken.cumsum() - taken) + generator.normal(
        (counts * means).sum(axis=1), np.sqrt((counts * variances).sum(axis=1))
    )
    return sums / n
