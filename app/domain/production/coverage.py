"""Finds the parts of a period whose traces are missing or incomplete."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain.connections import Connection, latest_acquisitions
from app.domain.production.findings import Cause, Coverage, CoverageGap
from app.domain.production.periods import Period, total, without
from app.domain.traces import GapReason, downtimes, gaps_within


def coverage_of(
    session: Session,
    project_id: UUID,
    connection_id: UUID | None,
    period: Period,
    cited_at: datetime | None = None,
) -> Coverage:
    """Return how much of a period the project's stored traces cover.

    A deletion after `cited_at` is no gap, since cited traces are not deleted. With a connection,
    refused traces are no gap either, since the provider still has them.
    """
    if not period.length:
        return Coverage(period.since, period.until, None, True, 0, [])
    gaps, missed = [], 0
    for gap in gaps_within(session, project_id, period.since, period.until):
        is_deletion = gap.reason is GapReason.DELETED
        if (not cited_at or gap.created_at < cited_at) if is_deletion else not connection_id:
            # Its end is inclusive.
            lost = Period(gap.since, gap.until + timedelta(microseconds=1))
            gaps.append(CoverageGap(lost.since, lost.until, Cause(gap.reason.value)))
    if connection_id:
        pulled, missed = _of_pulls(session, Connection.get(session, connection_id), period)
        gaps += pulled
    else:
        gaps += _all(Cause.DOWNTIME, (Period(*it) for it in downtimes(session, period.since)))
    parts = sorted(((gap.period.within(period), gap.cause) for gap in gaps), key=lambda it: it[0])
    inside = [CoverageGap(part.since, part.until, cause) for part, cause in parts if part.length]
    share = 1 - total(gap.period for gap in inside) / period.length
    return Coverage(period.since, period.until, share, not inside and not missed, missed, inside)


def _of_pulls(
    session: Session, connection: Connection, period: Period
) -> tuple[list[CoverageGap], int]:
    """Return the gaps that pulls have left, and how many traces they missed.

    A window counts as covered once the provider has listed all of it, whoever asked for that.
    """
    latest = latest_acquisitions(session, connection, period.since, period.until)
    done = [Period(each.since, each.until) for each in latest if not each.can_continue]
    begun = [Period(each.since, each.until) for each in latest if each.can_continue]
    gaps = _all(Cause.PARTIAL, without(begun, done))
    gaps += _all(Cause.NOT_COLLECTED, without([period], done + begun))
    return gaps, sum(each.missed_traces for each in latest)


def _all(cause: Cause, periods: Iterable[Period]) -> list[CoverageGap]:
    return [CoverageGap(period.since, period.until, cause) for period in periods]
