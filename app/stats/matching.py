"""Pairs the hours of a window with like hours of the history, so that any rhythm cancels out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.stats.hourly import DAY, WEEK, Hourly, ratio
from app.stats.samples import Floats, Integers
from app.stats.terms import BaselineBasis

_PERIODS = {BaselineBasis.HOUR_OF_WEEK: WEEK, BaselineBasis.HOUR_OF_DAY: DAY}
_LEAST_COVERED = 0.75
_AROUND = np.arange(-3, 4)
# Thin history is matched in blocks of several hours.
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 24)
_ENOUGH_MATCHED = 100


@dataclass(frozen=True)
class Match:
    """Hours in strata, which are weighted as by Mantel and Haenszel."""

    basis: BaselineBasis
    # The stratum and the number of traces of each current hour, and of each hour of the other side.
    strata: Integers
    counts: Floats
    other_strata: Integers
    other_counts: Floats

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        other = np.bincount(self.other_strata, self.other_counts)
        return np.bincount(self.strata, self.counts, len(other)).astype(float), other.astype(float)

    @cached_property
    def matched(self) -> float:
        """How many of the other side's traces have a weight."""
        own, other = self._sizes
        return float(other[own > 0].sum())

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """The weights of the current hours, and of the other side's hours."""
        own, other = self._sizes
        shares = ratio(own * other, own + other)
        shares = ratio(shares, shares.sum(keepdims=True))
        return ratio(shares, own)[self.strata], ratio(shares, other)[self.other_strata]

    @cached_property
    def counterparts(self) -> Floats:
        """By current hour, the weights of the other side's hours that it is compared with."""
        is_alike = self.strata[:, None] == self.other_strata
        return ratio(is_alike.astype(float), self._sizes[1][self.strata, None])


def match(current: Hourly, history: Hourly) -> Match:
    """Match by the hour of the week if the history allows, else of the day, else with all of it."""
    known, wanted = history.by_hour_of_week.counts, min(current.n / 2, _ENOUGH_MATCHED)
    for basis, period in _PERIODS.items():
        if not _covers(known, current, period):
            continue
        for width in _WIDTHS:
            slots = np.arange(WEEK) % period // width
            found = Match(basis, slots[current.hours % WEEK], current.counts, slots, known)
            if found.matched >= wanted or (found.matched and width == DAY):
                return found
    return match_all(current, history)


def match_all(current: Hourly, history: Hourly) -> Match:
    """Match the window with all of the history, in one stratum."""
    own, other = (np.zeros(hours, dtype=np.int64) for hours in (len(current.counts), WEEK))
    return Match(
        BaselineBasis.ALL_HOURS, own, current.counts, other, history.by_hour_of_week.counts
    )


def match_cohorts(current: Hourly, reference: Hourly) -> Match:
    """Match two sides hour by hour, since a canary's share of the traffic may change."""
    hours = np.arange(len(current.counts))
    return Match(BaselineBasis.SAME_HOURS, hours, current.counts, hours, reference.counts)


def at_like_hours(shares: Floats, history: Hourly) -> Floats | None:
    """Return weights that give the history those shares by hour of the week.

    It is None if the history lacks too many of those hours.
    """
    known = history.by_hour_of_week.counts
    nearby = _with_neighbours(known)
    if (covered := shares[nearby > 0].sum()) < _LEAST_COVERED:
        return None
    # An hour without traces takes those of its neighbours.
    borrowed = _with_neighbours(ratio(np.where(known > 0, 0, shares), nearby))
    weights: Floats = (ratio(shares, known) + borrowed) / covered
    return weights


def _covers(known: Floats, current: Hourly, period: int) -> bool:
    """Return whether the history covers enough of the window's hours.

    An hour is covered if the history has traces in it, or shortly before and after it.
    """
    is_seen = known.reshape(-1, period).sum(axis=0) > 0
    around = is_seen[(current.hours[:, None] + _AROUND) % period]
    is_covered = around[:, _AROUND <= 0].any(axis=1) & around[:, _AROUND >= 0].any(axis=1)
    return bool(current.counts[is_covered].sum() >= _LEAST_COVERED * current.n)


def _with_neighbours(values: Floats) -> Floats:
    around = np.concatenate([values[-1:], values, values[:1]])
    sums: Floats = around[:-2] + values + around[2:]
    return sums
