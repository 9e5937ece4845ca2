"""Traces summed up by the hour, which is all that a verdict needs of them.

Arrays of values have a row for each run, as in a Sample, and all rows share the counts. A weight
is that of one trace of its hour, so weights times counts add up to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.stats.samples import Floats, Integers, Sample
from app.stats.sequential import ConfidenceLimits, wilson_limits
from app.stats.summaries import P95
from app.stats.terms import Statistic

DAY, WEEK = 24, 168
# The ranks of a sample at which p95 is read off. They are densest in its upper tail.
_CUT_RANKS = np.concatenate([np.linspace(0, 0.8, 41), np.linspace(0.8, 1, 201)])


@dataclass(frozen=True)
class Scale:
    """How values are held, which is the same for all sides of one comparison."""

    statistic: Statistic
    # A value is (middle + what is held) * unit. This keeps huge and constant values exact.
    middle: float = 0.0
    unit: float = 1.0
    # For p95, in ascending order.
    cuts: Floats = field(default_factory=lambda: np.zeros(0))
    # The range of a rate or a score, as held. An amount such as latency has none.
    bounds: tuple[float, float] | None = None

    @classmethod
    def of(cls, statistic: Statistic, samples: Sequence[Sample]) -> Self:
        """Return the scale for these samples. A score counts as a rate if all values are 0 or 1."""
        is_score = statistic is Statistic.SCORE
        if statistic is Statistic.RATE or (is_score and all(it.is_binary for it in samples)):
            return cls(Statistic.RATE, bounds=(0.0, 1.0))
        ordered = [sample.ordered[0] for sample in samples if sample.n]
        least, most = min(it[0] for it in ordered), max(it[-1] for it in ordered)
        if is_score:
            least, most = min(least, 0.0), max(most, 1.0)
        unit = float(np.ldexp(0.5, np.frexp(max(abs(least), abs(most)))[1]))
        if statistic is Statistic.P95:
            values = [it[np.rint(_CUT_RANKS * (len(it) - 1)).astype(int)] for it in ordered]
            cuts = np.concatenate(values) / unit
            # With a cut just below each one, interpolation leaves tied values as they are.
            return cls(statistic, 0.0, unit, np.union1d(cuts, np.nextafter(cuts, -np.inf)))
        middle = float(ordered[0][len(ordered[0]) // 2] / unit)
        bounds = (least / unit - middle, most / unit - middle) if is_score else None
        return cls(Statistic.MEAN, middle, unit, bounds=bounds)


@dataclass(frozen=True)
class Hourly:
    """The counts and sums of consecutive hours."""

    scale: Scale
    # The number of its first hour. Hour 0 begins where the reference ends.
    start: int
    counts: Floats
    # By run, figure and hour. A rate has one figure, its events. A mean has the sums of the values
    # and of their squares. p95 has the number of values above each cut.
    sums: Floats

    @classmethod
    def of(cls, sample: Sample, scale: Scale) -> Self:
        """Sum a sample by the hour. It must have one row and at least one value."""
        start = int(sample.hours.min())
        counts = np.bincount(sample.hours - start)
        values = sample.rows[0, np.argsort(sample.hours, kind="stable")] / scale.unit - scale.middle
        # Sorted, so that the sums are the same for traces in any order.
        hours = (np.sort(part) for part in np.split(values, counts.cumsum()[:-1]))
        sums = np.array([_figures(ordered, scale) for ordered in hours], dtype=float)
        return cls(scale, start, counts.astype(float), sums.T[None])

    @property
    def hours(self) -> Integers:
        """The number of each hour."""
        return np.arange(self.start, self.end)

    @property
    def end(self) -> int:
        """The number of the hour after its last."""
        return self.start + len(self.counts)

    @cached_property
    def n(self) -> float:
        """The number of traces."""
        return float(self.counts.sum())

    def between(self, start: int, end: int) -> Self:
        """Return exactly those hours, with empty ones where it has none."""
        if self.start <= start and end <= self.end:
            part = slice(start - self.start, end - self.start)
            return replace(self, start=start, counts=self.counts[part], sums=self.sums[..., part])
        counts, sums = np.zeros(end - start), np.zeros((*self.sums.shape[:2], end - start))
        first, last = max(start, self.start), min(end, self.end)
        if first < last:
            shared, part = self.between(first, last), slice(first - start, last - start)
            counts[part], sums[..., part] = shared.counts, shared.sums
        return replace(self, start=start, counts=counts, sums=sums)

    def joined(self, other: "Hourly") -> Self:
        """Return the traces of both, over the hours that they span together."""
        start, end = min(self.start, other.start), max(self.end, other.end)
        one, two = self.between(start, end), other.between(start, end)
        return replace(one, counts=one.counts + two.counts, sums=one.sums + two.sums)

    def in_whole(self, period: int) -> Self:
        """Return it padded to whole days or weeks."""
        return self.between(self.start // period * period, -(-self.end // period) * period)

    @cached_property
    def by_hour_of_week(self) -> Self:
        """All weeks added up into one."""
        whole = self.in_whole(WEEK)
        sums = whole.sums.reshape(*whole.sums.shape[:2], -1, WEEK).sum(axis=2)
        return replace(self, start=0, counts=whole.counts.reshape(-1, WEEK).sum(axis=0), sums=sums)

    def of_runs(self, runs: NDArray[np.bool_]) -> Self:
        """Return only the rows that are marked."""
        return replace(self, sums=self.sums[runs])

    @cached_property
    def totals(self) -> Floats:
        """The sums by run and hour. For p95, the number of values above the p95 of all hours."""
        if self.scale.statistic is not Statistic.P95:
            return self.sums[:, 0]
        cut = np.abs(self.sums.sum(axis=2) - (1 - P95) * self.n).argmin(axis=1)
        above: Floats = self.sums[np.arange(len(cut)), cut]
        return above

    @cached_property
    def variance(self) -> Floats:
        """The variance of one trace's part in `totals`."""
        mean = self.totals.sum(axis=1) / self.n
        is_mean = self.scale.statistic is Statistic.MEAN
        squares = self.sums[:, 1].sum(axis=1) / self.n if is_mean else mean
        variance: Floats = np.maximum(squares - mean**2, 0) * self.n / max(self.n - 1, 1)
        return variance

    def level(self, weights: Floats) -> "Level":
        """Return the level of the hours under weights, which are by hour, or by run and hour."""
        # Not a matrix product, whose rounding can depend on the number of threads.
        figures = np.einsum("rfh,h->rf" if weights.ndim == 1 else "rfh,rh->rf", self.sums, weights)
        return Level(self, figures)


@dataclass(frozen=True)
class Level:
    """The rate, mean or p95 of weighted hours."""

    source: Hourly
    figures: Floats

    @cached_property
    def estimate(self) -> Floats:
        """The level itself, for each run."""
        statistic = self.source.scale.statistic
        if statistic is Statistic.P95:
            return self._exceeded_by(np.array([1 - P95]))
        return self.figures[:, 0].clip(0, 1) if statistic is Statistic.RATE else self.figures[:, 0]

    @cached_property
    def variance(self) -> Floats:
        """The variance for a mean. It is at least that of all hours.

        A few hours may not have met the rare large values.
        """
        return np.maximum(self.figures[:, 1] - self.estimate**2, self.source.variance)

    def limits(
        self, effective_n: Floats, z: Floats, least_variance: Floats | float = 0
    ) -> ConfidenceLimits:
        """Return its limits at z, if it rests on that many independent traces."""
        statistic, estimate = self.source.scale.statistic, self.estimate
        if statistic is Statistic.RATE:
            return wilson_limits(estimate, effective_n, z)
        if statistic is Statistic.MEAN:
            reach = z * np.sqrt(np.maximum(self.variance, least_variance) / effective_n)
            return ConfidenceLimits(estimate, estimate - reach, estimate + reach)
        reach = z * np.sqrt(P95 * (1 - P95) / effective_n)
        low = np.where(reach < P95, self._exceeded_by(1 - P95 + reach), -np.inf)
        high = np.where(reach < 1 - P95, self._exceeded_by(1 - P95 - reach), np.inf)
        return ConfidenceLimits(estimate, low, high)

    def _exceeded_by(self, share: Floats) -> Floats:
        cuts, above = self.source.scale.cuts, self.figures
        upper = (above > share[:, None] + 1e-12).sum(axis=1).clip(1, len(cuts) - 1)
        runs = np.arange(len(above))
        more, fewer = above[runs, upper - 1], above[runs, upper]
        rest = ratio(share - fewer, more - fewer).clip(0, 1)
        value: Floats = cuts[upper] - rest * (cuts[upper] - cuts[upper - 1])
        return value


def ratio(above: Floats | float, below: Floats) -> Floats:
    """Divide, with 0 where the divisor is not positive."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), 0.0)


def _figures(ordered: Floats, scale: Scale) -> Sequence[float] | Integers:
    if scale.statistic is Statistic.P95:
        return len(ordered) - np.searchsorted(ordered, scale.cuts, side="right")
    if scale.statistic is Statistic.RATE:
        return [ordered.sum()]
    return [ordered.sum(), np.square(ordered).sum()]
