"""The periods in which traces may be missing: refusals, deletions and downtimes."""

from datetime import datetime, timedelta
from itertools import pairwise
from uuid import UUID

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.traces.budget import alert_if_full
from app.domain.traces.models import Gap, GapReason, Uptime

# Exporters retry, and one row should stand for a whole run of refusals.
_JOINED_WITHIN = timedelta(minutes=10)
# Longer than a busy machine keeps a tick waiting.
_SILENCE = timedelta(seconds=60)


def record_gap(
    session: Session, project_id: UUID, reason: GapReason, since: datetime, until: datetime
) -> None:
    """Record a period whose traces may be missing, joined to a nearby one of the same reason.

    The gap stays when a retry succeeds, since nothing tells whether every batch came again.
    """
    now = clock.now()
    near = _overlapping(project_id, since - _JOINED_WITHIN, until + _JOINED_WITHIN)
    gap = session.scalar(select(Gap).where(*near, Gap.reason == reason).limit(1).with_for_update())
    if gap is None:
        gap = Gap(project_id=project_id, reason=reason, since=since, until=until, requests=0)
        session.add(gap)
    gap.since, gap.until = min(gap.since, since), max(gap.until, until)
    gap.requests, gap.last_request_at = gap.requests + 1, now
    if reason is GapReason.BUDGET:
        alert_if_full(session, project_id)


def gaps_within(session: Session, project_id: UUID, since: datetime, until: datetime) -> list[Gap]:
    """Return the gaps that touch a window, whose end is exclusive."""
    query = select(Gap).where(*_overlapping(project_id, since, until)).order_by(Gap.since)
    return list(session.scalars(query))


def _overlapping(project_id: UUID, since: datetime, until: datetime) -> list[ColumnElement[bool]]:
    return [Gap.project_id == project_id, Gap.until >= since, Gap.since < until]


def note_running(session: Session, has_just_started: bool) -> None:
    """Record that the service is running now.

    Silence is measured on the database's clock, which runs on while the machine sleeps.
    """
    now = clock.now()
    latest = select(func.max(Uptime.position)).scalar_subquery()
    extend_latest = (
        update(Uptime)
        .where(Uptime.position == latest, Uptime.seen_at > func.now() - _SILENCE)
        .values(until=func.greatest(Uptime.until, now), seen_at=func.now())
    )
    if has_just_started or not session.connection().execute(extend_latest).rowcount:
        session.add(Uptime(created_at=now, until=now, seen_at=func.now()))
        session.flush()


def downtimes(session: Session, since: datetime) -> list[tuple[datetime, datetime]]:
    """Return the periods between two runs of the service that end after that time."""
    before = select(func.max(Uptime.position)).where(Uptime.created_at <= since).scalar_subquery()
    runs = select(Uptime).where(Uptime.position >= func.coalesce(before, 0))
    return [
        (earlier.until, later.created_at)
        for earlier, later in pairwise(session.scalars(runs.order_by(Uptime.position)))
        if earlier.until < later.created_at
    ]
