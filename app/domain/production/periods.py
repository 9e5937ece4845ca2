"""Periods of time, and arithmetic on lists of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# How far off people record a deployment's time.
LEEWAY = timedelta(minutes=30)


@dataclass(frozen=True, order=True)
class Period:
    """A span of time that includes `since` and excludes `until`."""

    since: datetime
    until: datetime

    @property
    def length(self) -> timedelta:
        """Its duration, which is never negative."""
        return max(self.until - self.since, timedelta())

    def within(self, other: "Period") -> "Period":
        """Return the part that both periods share, which may have no length."""
        since = max(self.since, other.since)
        return Period(since, max(since, min(self.until, other.until)))

    def up_to(self, moment: datetime) -> "Period":
        """Return the part before that moment."""
        return Period(self.since, max(self.since, min(self.until, moment)))

    def __str__(self) -> str:
        return f"{format_time(self.since)} to {format_time(self.until)}"


def format_time(moment: datetime) -> str:
    """Return a time in UTC, to the minute, for a sentence."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def joined(periods: Iterable[Period]) -> list[Period]:
    """Return the same time as periods that are in order and do not overlap."""
    result: list[Period] = []
    for period in sorted(each for each in periods if each.length):
        if result and period.since <= result[-1].until:
            result[-1] = Period(result[-1].since, max(result[-1].until, period.until))
        else:
            result.append(period)
    return result


def without(periods: Iterable[Period], removed: Iterable[Period]) -> list[Period]:
    """Return what is left of the periods once the removed ones are cut out."""
    left, cuts = [], joined(removed)
    for period in joined(periods):
        since = period.since
        for cut in cuts:
            if cut.until > since and cut.since < period.until:
                left.append(Period(since, cut.since))
                since = cut.until
        left.append(Period(since, period.until))
    return [each for each in left if each.length]


def total(periods: Iterable[Period]) -> timedelta:
    """Return how much time the periods cover, counting overlaps once."""
    return sum((each.length for each in joined(periods)), timedelta())
