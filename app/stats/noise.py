"""How much more a metric varies than independent traces would, once its rhythm is taken out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from app.stats.hourly import DAY, WEEK, Hourly, ratio
from app.stats.matching import match
from app.stats.samples import Floats

_WEEKEND = 2 * DAY
# Distinct hours of the week over all hours. Below it, most have a twin to be compared with.
_MOSTLY_TWICE = 0.6
_DAYS_FOR_A_WEEKEND = 5
_NEIGHBOURS = 3
_SESSION_HOURS = 4
# Of a day's variance, this much shows in 24 hours that begin at any time of the day.
_SEEN_IN_A_DAY = 2 / 3
# An incident counts as at most this many times the median day's squared residual.
_WORST_DAY = 25
_STUDENT_LEVEL = 0.995
_FEWEST_DEGREES = 3


@dataclass(frozen=True)
class Noise:
    """A metric's extra variation, in multiples of one trace's variance, for each run."""

    # How many traces of an hour are worth one independent trace.
    clustering: Floats
    # The variance of a day's own level.
    drift: Floats

    def effective_n(self, weights: Floats, counts: Floats, sessions: Floats | float = 1) -> Floats:
        """Return how many independent traces these hours are worth, given their sessions."""
        shares = weights * counts
        # Two hours share a day with a chance that falls to 0 as they get 24 hours apart.
        same_day = np.square(np.convolve(shares, np.ones(DAY))).sum() / DAY
        clustering = np.maximum(self.clustering, sessions)
        n: Floats = 1 / (clustering * (weights * shares).sum() + self.drift * same_day)
        return n


def noise_of(history: Hourly, later: Hourly | None = None) -> Noise:
    """Estimate the noise of a history.

    `later` adds days. Its own level is taken out, since that may be a real change.
    """
    whole = (history.joined(later) if later else history).in_whole(WEEK)
    counts, totals = whole.counts[None], _totals_within(history, whole)
    if later:
        own, other = match(later, history).weights
        shift = later.totals @ own - history.by_hour_of_week.totals @ other
        totals += _totals_within(later, whole)
        totals -= shift[:, None] * later.between(whole.start, whole.end).counts
    seen = np.flatnonzero(whole.counts)
    days = len(np.unique((seen - seen[0]) // DAY))
    if days < 2:
        residuals, freedom = _less_group_means(totals, counts, _NEIGHBOURS, axis=2)
        clustering = _dispersion(residuals, freedom * history.variance[:, None], 1)
        return Noise(np.maximum(clustering, 1), np.zeros(len(clustering)))
    if len(np.unique(seen % WEEK)) <= _MOSTLY_TWICE * len(seen):
        residuals, freedom = _less_group_means(totals, counts, WEEK, axis=1)
        fitted_days = min(7, days / 2)
    elif days >= _DAYS_FOR_A_WEEKEND:
        (residuals, freedom), fitted_days = _less_weekend_and_weekdays(totals, counts), 2
    else:
        (residuals, freedom), fitted_days = _less_group_means(totals, counts, DAY, axis=1), 1
    plain = freedom * history.variance[:, None]
    by_hour = [_dispersion(residuals, plain, hours) for hours in (1, _SESSION_HOURS)]
    clustering = np.maximum(np.maximum(*by_hour), 1)

    squares, expected = _moving_sum(residuals, DAY) ** 2, _moving_sum(plain, DAY)
    exposure = _moving_sum(np.sqrt(freedom * counts), DAY) ** 2 * _SEEN_IN_A_DAY
    is_seen = _moving_sum(counts, DAY)[0] > 0
    usual = np.median(ratio(squares, exposure)[:, is_seen], axis=1, keepdims=True) * exposure
    squares = np.minimum(squares, _WORST_DAY * np.maximum(usual, expected))
    excess = squares.sum(axis=1) - expected.sum(axis=1) * np.maximum(by_hour[0], 1)
    drift = ratio(np.maximum(excess, 0), exposure.sum(axis=1) * history.variance)
    # A few days can look calm by chance, so the drift is widened as Student's t widens an interval.
    degrees = max(days - fitted_days, _FEWEST_DEGREES)
    return Noise(
        clustering, drift * (stdtrit(degrees, _STUDENT_LEVEL) / ndtri(_STUDENT_LEVEL)) ** 2
    )


def noise_between(reference: Hourly, current: Hourly) -> Noise:
    """Estimate the noise of two cohorts. Drift affects both alike, so only clustering counts."""
    weights = ratio(reference.counts * current.counts, reference.counts + current.counts)
    gaps = ratio(current.totals, current.counts) - ratio(reference.totals, reference.counts)
    shares = ratio(weights, weights.sum(keepdims=True))
    gaps -= (gaps * shares).sum(axis=1, keepdims=True)
    variance = np.maximum(reference.variance, current.variance)
    clustering = _dispersion(gaps * weights, weights * (1 - shares) * variance[:, None], 1)
    return Noise(np.maximum(clustering, 1), np.zeros(len(clustering)))


def _less_weekend_and_weekdays(totals: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return the residuals after a daily rhythm for weekdays and one for the weekend.

    The weekend is the 48 hours that stand out most, so it may lie on any days, in any zone.
    """
    daily, _ = _less_group_means(totals, counts, DAY, axis=1)

    def by_start(values: Floats) -> Floats:
        week = values.reshape(len(values), -1, WEEK).sum(axis=1)
        return _moving_sum(np.concatenate([week, week[:, : _WEEKEND - 1]], axis=1), _WEEKEND)

    inside = by_start(counts)
    start = ratio(by_start(daily) ** 2, inside * (counts.sum() - inside)).argmax(axis=1)
    is_weekend = (np.arange(counts.shape[1]) - start[:, None]) % WEEK < _WEEKEND
    weekend, weekdays = (
        _less_group_means(totals * part, counts * part, DAY, axis=1)
        for part in (is_weekend, ~is_weekend)
    )
    return weekend[0] + weekdays[0], weekend[1] + weekdays[1]


def _totals_within(history: Hourly, whole: Hourly) -> Floats:
    return np.pad(history.totals, ((0, 0), (history.start - whole.start, whole.end - history.end)))


def _less_group_means(
    totals: Floats, counts: Floats, period: int, axis: int
) -> tuple[Floats, Floats]:
    """Each hour's total less its group's mean, and how many traces' variance that residual has.

    A group is the hours that lie whole periods apart (axis 1), or those of one period (axis 2).
    """
    totals, counts = (each.reshape(len(each), -1, period) for each in (totals, counts))
    shares = ratio(counts, counts.sum(axis=axis, keepdims=True))
    residuals = totals - shares * totals.sum(axis=axis, keepdims=True)
    return residuals.reshape(len(totals), -1), (counts * (1 - shares)).reshape(len(counts), -1)


def _dispersion(residuals: Floats, plain: Floats, hours: int) -> Floats:
    """The variance of that many hours in a row, over the variance of independent traces."""
    seen = np.square(_moving_sum(residuals, hours)).sum(axis=1)
    return ratio(seen, _moving_sum(plain, hours).sum(axis=1))


def _moving_sum(values: Floats, hours: int) -> Floats:
    running = np.pad(values, ((0, 0), (1, 0))).cumsum(axis=1)
    sums: Floats = running[:, hours:] - running[:, :-hours]
    return sums
