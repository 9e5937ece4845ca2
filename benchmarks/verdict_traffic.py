"""Made-up traffic by the hour: failures and log-normal latency, with rhythms, drift and outages."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp

import numpy as np
from scipy.special import ndtr, ndtri

from app.stats.hourly import DAY, WEEK, Hourly, Scale
from app.stats.samples import Floats, Integers
from app.stats.terms import Statistic

FAILURE_RATE = 0.15
# Latency has a median of 1.
_SIGMA = 0.6
LEVELS = {
    Statistic.RATE: FAILURE_RATE,
    Statistic.MEAN: exp(_SIGMA**2 / 2),
    Statistic.P95: exp(_SIGMA * ndtri(0.95)),
}
_SCALES = {
    Statistic.RATE: Scale(Statistic.RATE, bounds=(0, 1)),
    Statistic.MEAN: Scale(Statistic.MEAN),
    Statistic.P95: Scale(Statistic.P95, cuts=np.geomspace(0.7, 24, 36)),
}
_SESSION_TRACES = 6
_DRIFT_POINTS, _DRIFT_OF_LATENCY = 0.03, 0.1
_OUTAGE_HOURS, _OUTAGE_FAILURES, _OUTAGE_SLOWDOWN = 2, 0.9, 4
# From this many traces in an hour, their sums are drawn from a log-normal of the right moments.
_MOST_DRAWN_SINGLY = 64

# From the local hour of the week, to a factor on the failure rate. Latency takes its square root.
Rhythm = Callable[[Floats], Floats]


def steady(hours: Floats) -> Floats:
    return np.ones_like(hours)


def daily(hours: Floats) -> Floats:
    """Half as much again in the afternoon, and half at night."""
    return 1 + 0.5 * np.sin(2 * np.pi * (hours - 8) / DAY)


def weekends(hours: Floats) -> Floats:
    """Half on two days of the week."""
    return np.where(hours % WEEK >= 5 * DAY, 0.5, 1.0)


def both(hours: Floats) -> Floats:
    """The daily and the weekly rhythm together."""
    return daily(hours) * weekends(hours)


def jagged(hours: Floats) -> Floats:
    """Office hours, a nightly batch, a bad first morning of the week, and a one-day weekend."""
    hour, day = hours % DAY // 1, hours % WEEK // DAY
    factor = np.where((hour >= 9) & (hour < 17), 2.0, 0.7) + 2 * (hour == 2)
    return np.where(day == 4, 0.4, factor + 1.5 * ((day == 0) & (hour < 12)))


@dataclass(frozen=True)
class Arrivals:
    """The traces of each hour: three times as many at noon as at night, and half at weekends."""

    start: int
    # The local time of each hour, in hours from the start of a week.
    local: Floats
    counts: Integers

    @classmethod
    def draw(
        cls, generator: np.random.Generator, a_day: int, hours: range, offset: float
    ) -> "Arrivals":
        local = np.array(hours) + offset
        pace = both(local) / both(np.arange(WEEK, dtype=np.float64) + offset).mean()
        return cls(hours.start, local, generator.poisson(pace * a_day / DAY))


@dataclass(frozen=True)
class Traffic:
    rhythm: Rhythm = steady
    # Traces come in sessions of 6 that all fare alike, and send no id.
    has_sessions: bool = False
    # Each day has a level of its own.
    drifts: bool = False
    # Two hours long, at any time, and once a week on average.
    has_outages: bool = False
    # The rhythm moves by an hour, at some time in the two weeks around the deployment.
    clock_changes: bool = False
    # The factor by which the deployment changes the metric.
    change: float = 1.0

    def draw(
        self, generator: np.random.Generator, statistic: Statistic, arrivals: Arrivals, runs: int
    ) -> Hourly:
        level, outage = self._levels(generator, statistic, arrivals, runs)
        size = _SESSION_TRACES if self.has_sessions else 1
        whole, rest = np.divmod(arrivals.counts, size)
        sums = size * _sums(generator, statistic, whole, level, outage)
        if self.has_sessions:
            sums += rest * _sums(generator, statistic, np.minimum(rest, 1), level, outage)
        return Hourly(_SCALES[statistic], arrivals.start, arrivals.counts.astype(float), sums)

    def _levels(
        self, generator: np.random.Generator, statistic: Statistic, arrivals: Arrivals, runs: int
    ) -> tuple[Floats, Floats]:
        """By run and hour: the failure rate or median latency, and the share lost to an outage."""
        is_rate, local = statistic is Statistic.RATE, np.tile(arrivals.local, (runs, 1))
        hours = np.arange(local.shape[1]) + arrivals.start
        if self.clock_changes:
            local += hours >= generator.integers(-WEEK, WEEK, (runs, 1))
        power, week = 1 if is_rate else 0.5, np.arange(WEEK, dtype=np.float64) + 0.5
        usual = np.average(self.rhythm(week) ** power, weights=both(week))
        level = self.rhythm(local) ** power / usual * np.where(hours < 0, 1, self.change)
        level *= FAILURE_RATE if is_rate else 1
        if self.drifts:
            days = (arrivals.local // DAY - arrivals.local[0] // DAY).astype(int)
            own = generator.standard_normal((runs, days[-1] + 1))[:, days]
            level = (
                level + _DRIFT_POINTS * own if is_rate else level * np.exp(_DRIFT_OF_LATENCY * own)
            )
        outage = np.zeros_like(level)
        if self.has_outages:
            begins = generator.random(level.shape) < 1 / WEEK
            part = generator.random(level.shape) * begins
            outage = (
                part + np.roll(begins, 1, axis=1) + np.roll(begins - part, _OUTAGE_HOURS, axis=1)
            )
        return level, outage.clip(0, 1)


def _sums(
    generator: np.random.Generator,
    statistic: Statistic,
    counts: Integers,
    level: Floats,
    outage: Floats,
) -> Floats:
    """As Hourly holds them, for that many independent traces in each hour."""
    if statistic is Statistic.RATE:
        rate = (level * (1 - outage) + _OUTAGE_FAILURES * outage).clip(0, 1)
        return generator.binomial(counts, rate)[:, None].astype(float)
    median = level * _OUTAGE_SLOWDOWN**outage
    if statistic is Statistic.P95:
        cuts = np.log(_SCALES[statistic].cuts)
        below = ndtr((cuts - np.log(median)[..., None]) / _SIGMA)
        binned = generator.multinomial(counts, np.diff(below, prepend=0, append=1))
        above: Integers = counts[:, None] - binned.cumsum(axis=2)[..., :-1]
        return above.transpose(0, 2, 1).astype(float)
    drawn = np.minimum(counts, _MOST_DRAWN_SINGLY)
    values = np.exp(_SIGMA * generator.standard_normal((len(level), drawn.sum() + 1), np.float32))
    running = np.stack([values, values**2], axis=1).cumsum(axis=2, dtype=float)
    sums = np.diff(running[..., np.append(0, drawn.cumsum())])
    rest, score = counts - drawn, generator.standard_normal(level.shape)
    for power in (1, 2):
        variance = (power * _SIGMA) ** 2
        spread = np.log1p((exp(variance) - 1) / np.maximum(rest, 1))
        sums[:, power - 1] += rest * np.exp(variance / 2 + np.sqrt(spread) * score - spread / 2)
        sums[:, power - 1] *= median**power
    return sums
