"""The level that a window is expected to have, and how far from it the window surely lies.

docs/reference/traces.md has the method. Numbers are as a Scale holds them, with one for each run.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.stats.hourly import DAY, WEEK, Hourly, Level, Scale, ratio
from app.stats.matching import Match, at_like_hours, match, match_all, match_cohorts
from app.stats.noise import Noise, noise_between, noise_of
from app.stats.samples import Floats
from app.stats.sequential import ConfidenceLimits, critical_value
from app.stats.terms import OUTAGE_HOURS, BaselineBasis, Doubt, Statistic

_ENOUGH_FOR_NOISE = 6 * DAY


@dataclass(frozen=True)
class UsualRhythm:
    """How far a rhythm is taken to move a level, where the history does not show it."""

    # For an amount, such as latency: shares of its level.
    rise: float
    fall: float
    # For a rate or a score: a factor on its distance from either end, up to a share of its range.
    share_factor: float
    share_limit: float

    def reach(self, level: Floats, scale: Scale, upward: NDArray[np.bool_]) -> Floats:
        """Return the size of the rise or fall that it could cause at that level."""
        if scale.bounds is None:
            size = np.abs(level + scale.middle)
            return size * np.where(upward, self.rise, self.fall)
        least, most = scale.bounds
        behind = np.where(upward, level - least, most - level)
        ahead = most - least - behind
        reach = np.minimum(behind * (self.share_factor - 1), ahead * (1 - 1 / self.share_factor))
        return np.minimum(reach, self.share_limit * (most - least))


# With the suggested threshold, an amount must change by a factor of about 1.7 or 1.9, either way.
USUAL_RHYTHMS = {
    BaselineBasis.HOUR_OF_DAY: UsualRhythm(0.5, 1 / 3, 3, 0.15),
    BaselineBasis.ALL_HOURS: UsualRhythm(0.75, 0.375, 5, 0.2),
}


@dataclass(frozen=True)
class Summand:
    """One of the levels that are added up to a difference."""

    sign: int
    level: Level
    effective_n: Floats


@dataclass(frozen=True)
class Contrast:
    """A window less its expected level. The first two terms are the window and its baseline."""

    basis: BaselineBasis
    terms: list[Summand]
    limits: ConfidenceLimits
    # For each doubt, the runs in which it stands in the way of a verdict.
    doubts: dict[Doubt, NDArray[np.bool_]] = field(default_factory=dict)

    def usual_rhythm(self, upward: NDArray[np.bool_]) -> Floats:
        """Return how large a change a usual rhythm could explain. 0 if the rhythm is known."""
        expected, usual = self.terms[1].level, USUAL_RHYTHMS.get(self.basis)
        if usual is None:
            return np.zeros(1)
        return usual.reach(expected.estimate, expected.source.scale, upward)


@dataclass(frozen=True)
class SessionEffects:
    """The design effects that session ids show."""

    reference: Floats | float = 1.0
    current: Floats | float = 1.0


@dataclass(frozen=True)
class Expectation:
    """The reference and the history around it, from which a window's level is expected."""

    reference: Hourly
    # Earlier hours in which the agent was the same as in the reference.
    unchanged: Hourly | None = None
    # The hours before those. They may have another level, so they only show the rhythm.
    older: Hourly | None = None
    # The hours between the reference and the window. They only show how much days differ.
    later: Hourly | None = None

    def contrast(
        self,
        current: Hourly,
        threshold: float,
        window: int,
        sessions: SessionEffects | None = None,
        could_be_an_outage: bool = False,
    ) -> Contrast:
        """Return how far a window lies from its expected level, with the doubts about that.

        `could_be_an_outage` says that the window as a whole is no longer than an outage.
        """
        sessions, pool = sessions or SessionEffects(), self.pool
        found = match(current, pool)
        own, other = found.weights
        noise, folded = self._noise, pool.by_hour_of_week
        terms = [
            Summand(
                1, current.level(own), noise.effective_n(own, current.counts, sessions.current)
            ),
            self._term(-1, pool, other, sessions.reference),
        ]
        basis = found.basis
        if basis is not BaselineBasis.HOUR_OF_WEEK and (
            rhythm := self._rhythm(current, found, sessions)
        ):
            basis, terms = BaselineBasis.OLDER_WEEKS, terms + rhythm
        limits = limits_of_sum(terms, critical_value(self.reference.n, current.n, window))
        contrast = Contrast(basis, terms, limits)
        if not limits.beyond(threshold).any():
            return contrast

        unshifted = terms[0].level.estimate - terms[1].level.estimate
        lasting = limits.estimate - unshifted
        lasting += _without_worst_hours(current, folded, found, limits, threshold)
        plain = unshifted - self._reference_offset
        if found.basis is BaselineBasis.HOUR_OF_DAY and len(pool.counts) < 2 * DAY:
            # One day cannot tell a daily rhythm from an incident.
            own, other = match_all(current, pool).weights
            plain = current.level(own).estimate - folded.level(other).estimate
        if basis is BaselineBasis.OLDER_WEEKS:
            sign = np.sign(limits.estimate)
            plain = sign * np.minimum(sign * plain, sign * _with_scaled_rhythm(terms))
        others = {
            Doubt.OUTAGE: np.zeros_like(lasting) if could_be_an_outage else lasting,
            Doubt.HISTORY: plain,
        }
        return _doubted(contrast, others, threshold)

    @cached_property
    def pool(self) -> Hourly:
        """All hours that the expected level is taken from."""
        return self.reference.joined(self.unchanged) if self.unchanged else self.reference

    def whole_n(self, sessions: SessionEffects) -> Floats:
        """Return the pool's effective size for a window that is matched with all of it."""
        evenly = np.full(len(self.pool.counts), 1 / self.pool.n)
        return self._noise.effective_n(evenly, self.pool.counts, sessions.reference)

    @cached_property
    def _noise(self) -> Noise:
        span = len(self.pool.counts)
        if span >= _ENOUGH_FOR_NOISE or not self.older or len(self.older.counts) <= span:
            return noise_of(self.pool, self.later)
        own, older = noise_of(self.pool), noise_of(self.older)
        return replace(older, clustering=np.maximum(own.clustering, older.clustering))

    def _term(self, sign: int, side: Hourly, weights: Floats, sessions: Floats | float) -> Summand:
        n = self._noise.effective_n(weights[side.hours % WEEK], side.counts, sessions)
        return Summand(sign, side.by_hour_of_week.level(weights), n)

    def _rhythm(self, current: Hourly, found: Match, sessions: SessionEffects) -> list[Summand]:
        """How the window's hours of the week differed from the pool's in the older weeks."""
        if not self.older:
            return []
        own, other = found.weights
        window = np.bincount(current.hours % WEEK, own * current.counts, WEEK).astype(float)
        terms = []
        for sign, shares in ((-1, window), (1, other * found.other_counts)):
            if (weights := at_like_hours(shares, self.older)) is None:
                return []
            terms.append(self._term(sign, self.older, weights, sessions.reference))
        return terms

    @cached_property
    def _reference_offset(self) -> Floats | float:
        """How far the reference lies from the pool at its own hours of the week."""
        if not self.unchanged:
            return 0.0
        own, other = match(self.reference, self.pool).weights
        pooled = self.pool.by_hour_of_week.level(other)
        return self.reference.level(own).estimate - pooled.estimate


def contrast_cohorts(
    reference: Hourly, current: Hourly, threshold: float, window: int, sessions: SessionEffects
) -> Contrast | None:
    """Return the contrast of two sides that ran at the same time. None if they share no hour."""
    reference = reference.between(current.start, current.end)
    found = match_cohorts(current, reference)
    if not found.matched:
        return None
    (own, other), noise = found.weights, noise_between(reference, current)
    terms = [
        Summand(1, current.level(own), noise.effective_n(own, current.counts, sessions.current)),
        Summand(
            -1,
            reference.level(other),
            noise.effective_n(other, reference.counts, sessions.reference),
        ),
    ]
    return Contrast(
        found.basis, terms, limits_of_sum(terms, critical_value(reference.n, current.n, window))
    )


def limits_of_sum(terms: list[Summand], z: Floats) -> ConfidenceLimits:
    """Return the limits of a sum of levels, by Newcombe's square-and-add."""
    is_mean = terms[0].level.source.scale.statistic is Statistic.MEAN
    total, down, up = (np.zeros(1) for _ in range(3))
    for term in terms:
        # A young window has not met its rare large values, so it gets at least the old variance.
        least = terms[1].level.variance if is_mean and term is terms[0] else 0.0
        limits = term.level.limits(term.effective_n, z, least)
        below, above = (limits.estimate - limits.low, limits.high - limits.estimate)[:: term.sign]
        total = total + term.sign * limits.estimate
        down, up = np.hypot(down, below), np.hypot(up, above)
    return ConfidenceLimits(total, total - down, total + up)


def _with_scaled_rhythm(terms: list[Summand]) -> Floats:
    """The difference if the rhythm of the older weeks has grown or shrunk with the level."""
    middle = terms[0].level.source.scale.middle
    window, pool, older_window, older_pool = (term.level.estimate + middle for term in terms)
    return window - pool - (older_window - older_pool) * ratio(pool, older_pool)


def _without_worst_hours(
    current: Hourly, other: Hourly, found: Match, limits: ConfidenceLimits, threshold: float
) -> Floats:
    """The difference without the hours that speak most for it, in the runs that have a verdict."""
    runs, difference = limits.beyond(threshold), limits.estimate.copy()
    current, other = current.of_runs(runs), other.of_runs(runs)
    shares = found.weights[0] * current.counts
    gaps = ratio(current.totals, current.counts) - other.totals @ found.counterparts.T
    hours = np.flatnonzero(shares)
    support = (np.sign(difference[runs])[:, None] * gaps * shares)[:, hours]
    ranked = hours[np.argsort(-support, axis=1, kind="stable")]
    # A longer window may hold a second outage. Those hours go from both ends, which adds no bias.
    more = min(OUTAGE_HOURS, len(hours) // (2 * OUTAGE_HOURS + 1))
    middle = ranked[:, min(OUTAGE_HOURS + more, len(hours) - 1) : len(hours) - more]
    kept = np.zeros_like(gaps)
    np.put_along_axis(kept, middle, shares[middle], axis=1)
    kept /= kept.sum(axis=1, keepdims=True)
    after, before = (
        current.level(ratio(kept, current.counts)),
        other.level(kept @ found.counterparts),
    )
    difference[runs] = after.estimate - before.estimate
    return difference


def _doubted(contrast: Contrast, others: dict[Doubt, Floats], threshold: float) -> Contrast:
    """Moves the limit that decides a verdict toward 0, as far as each doubt reaches.

    Each other estimate must keep half of the interval's margin. All of it would cost much power,
    since the hours that were dropped are the extremes of plain noise too.
    """
    limits = contrast.limits
    has_verdict, upward = limits.beyond(threshold), limits.estimate > 0
    sign = np.where(upward, 1, -1)
    near = np.where(has_verdict, np.where(upward, limits.low, -limits.high), 0)
    margin = np.abs(limits.estimate) - near
    reaches = {doubt: sign * estimate - margin / 2 for doubt, estimate in others.items()}
    reaches = {Doubt.RHYTHM: near - contrast.usual_rhythm(upward), **reaches}
    for reach in reaches.values():
        near = np.minimum(near, reach)
    low = np.where(has_verdict & upward, near, limits.low)
    high = np.where(has_verdict & ~upward, -near, limits.high)
    doubts = {doubt: has_verdict & (reach <= threshold) for doubt, reach in reaches.items()}
    return replace(contrast, limits=ConfidenceLimits(limits.estimate, low, high), doubts=doubts)
