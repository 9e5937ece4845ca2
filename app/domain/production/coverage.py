"""Which parts of a period the stored traces cannot speak for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.connections import Connection, latest_acquisitions
from app.domain.production.periods import Period, total, without
from app.domain.traces import GapReason, downtimes, gaps_within

_MOST_LISTED = 100


class Cause(StrEnum):
    BUDGET = "budget"
    TOO_LARGE = "too_large"
    DISK = "disk"
    DELETED = "deleted"
    DOWNTIME = "downtime"
    NOT_COLLECTED = "not_collected"
    PARTIAL = "partial"


@dataclass(frozen=True)
class CoverageGap:
    period: Period
    cause: Cause

    def as_json(self) -> Json:
        return {**self.period.as_json(), "cause": self.cause.value}


@dataclass(frozen=True)
class Coverage:
    period: Period
    gaps: list[CoverageGap] = field(default_factory=list)
    # Listed by the provider, but not to be had. They may be any agent's.
    missed_traces: int = 0

    @property
    def share(self) -> float | None:
        if not self.period.length:
            return None
        return 1 - total(gap.period for gap in self.gaps) / self.period.length

    @property
    def uncollected(self) -> list[Period]:
        waiting = (Cause.NOT_COLLECTED, Cause.PARTIAL)
        return sorted(gap.period for gap in self.gaps if gap.cause in waiting)

    def as_json(self) -> Json:
        return {
            **self.period.as_json(),
            "share": self.share,
            "complete": not self.gaps and not self.missed_traces,
            "missed_traces": self.missed_traces,
            "gaps": [gap.as_json() for gap in self.gaps[-_MOST_LISTED:]],
        }


def coverage_of(
    session: Session,
    project_id: UUID,
    connection_id: UUID | None,
    period: Period,
    cited_at: datetime | None = None,
) -> Coverage:
    """Deletions since `cited_at` spared these traces. A provider keeps what was refused here."""
    if not period.length:
        return Coverage(period)
    gaps, missed = [], 0
    for gap in gaps_within(session, project_id, period.since, period.until):
        is_deletion = gap.reason is GapReason.DELETED
        if (not cited_at or gap.created_at < cited_at) if is_deletion else not connection_id:
            # Its end is inclusive.
            lost = Period(gap.since, gap.until + timedelta(microseconds=1))
            gaps.append(CoverageGap(lost, Cause(gap.reason.value)))
    if connection_id:
        pulled, missed = _of_pulls(session, Connection.get(session, connection_id), period)
        gaps += pulled
    else:
        gaps += _all(Cause.DOWNTIME, (Period(*it) for it in downtimes(session, period.since)))
    inside = [CoverageGap(gap.period.within(period), gap.cause) for gap in gaps]
    return Coverage(
        period, sorted((it for it in inside if it.period.length), key=lambda it: it.period), missed
    )


def _of_pulls(
    session: Session, connection: Connection, period: Period
) -> tuple[list[CoverageGap], int]:
    """A window counts once the provider has listed all of it, whoever asked for that."""
    latest = latest_acquisitions(session, connection, period.since, period.until)
    done = [Period(each.since, each.until) for each in latest if not each.can_continue]
    begun = [Period(each.since, each.until) for each in latest if each.can_continue]
    gaps = _all(Cause.PARTIAL, without(begun, done))
    gaps += _all(Cause.NOT_COLLECTED, without([period], done + begun))
    return gaps, sum(each.missed_traces for each in latest)


def _all(cause: Cause, periods: Iterable[Period]) -> list[CoverageGap]:
    return [CoverageGap(period, cause) for period in periods]
