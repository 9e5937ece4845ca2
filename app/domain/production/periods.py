"""Spans of time. The start belongs to one, and the end does not."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta


@dataclass(frozen=True, order=True)
class Period:
    since: datetime
    until: datetime

    @property
    def length(self) -> timedelta:
        return max(self.until - self.since, timedelta())

    def within(self, other: "Period") -> "Period":
        """The part that both share, which may have no length."""
        since = max(self.since, other.since)
        return Period(since, max(since, min(self.until, other.until)))

    def up_to(self, moment: datetime) -> "Period":
        return Period(self.since, max(self.since, min(self.until, moment)))

    def __str__(self) -> str:
        return f"{format_time(self.since)} to {format_time(self.until)}"


def format_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def joined(periods: Iterable[Period]) -> list[Period]:
    """The same time, in order and without overlaps."""
    result: list[Period] = []
    for period in sorted(each for each in periods if each.length):
        if result and period.since <= result[-1].until:
            result[-1] = Period(result[-1].since, max(result[-1].until, period.until))
        else:
            result.append(period)
    return result


def without(periods: Iterable[Period], removed: Iterable[Period]) -> list[Period]:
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
    return sum((each.length for each in joined(periods)), timedelta())
