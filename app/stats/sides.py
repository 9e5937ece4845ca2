"""Each side's own 95% interval: Wilson's for a rate, the percentile bootstrap otherwise."""

from math import ceil

import numpy as np
from scipy.special import betaincinv, ndtri

from app.stats.samples import Floats
from app.stats.sequential import ConfidenceLimits, wilson_limits
from app.stats.summaries import SampleSummary, centred, p95_rank
from app.stats.terms import Statistic

Z_95 = float(ndtri(0.975))
_TAILS = (0.025, 0.975)
_RESAMPLES = 2000
_KEPT_AT_EACH_END = 256
_BINS = 512
# Up to here, drawing every value costs less than drawing the counts of bins.
_MOST_DRAWN_SINGLY = 4096
_RESAMPLES_AT_ONCE = 100


def own_limits(side: SampleSummary) -> ConfidenceLimits:
    if side.statistic is Statistic.RATE:
        return wilson_limits(side.estimate, side.sample.n, Z_95)
    ordered = side.sample.ordered
    if side.sample.n == 1:
        # Resampling one value would claim certainty.
        return ConfidenceLimits(side.estimate, side.estimate - np.inf, side.estimate + np.inf)
    low, high = _p95_limits(ordered) if side.statistic is Statistic.P95 else _mean_limits(ordered)
    return ConfidenceLimits(side.estimate, low, high)


def _p95_limits(ordered: Floats) -> Floats:
    """The bootstrap without draws: the r-th of n uniform values is Beta(r, n - r + 1)."""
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
    """The extremes skew a mean, so they are drawn singly. Within a bin, noise is normal."""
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
