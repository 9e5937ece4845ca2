"""The periods in which a project's traces may be missing. Coverage is judged by these."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.traces.budget import ask_for_room
from app.domain.traces.models import Gap, GapReason

# Exporters retry, and one row should stand for a whole run of refusals.
_JOINED_WITHIN = timedelta(minutes=10)


def record_gap(
    session: Session, project_id: UUID, reason: GapReason, since: datetime, until: datetime
) -> None:
    """It stays when a retry succeeds, since nothing tells whether every batch came again."""
    now = clock.now()
    near = _overlapping(project_id, since - _JOINED_WITHIN, until + _JOINED_WITHIN)
    gap = session.scalar(select(Gap).where(*near, Gap.reason == reason).limit(1).with_for_update())
    if gap is None:
        gap = Gap(project_id=project_id, reason=reason, since=since, until=until, requests=0)
        session.add(gap)
    gap.since, gap.until = min(gap.since, since), max(gap.until, until)
    gap.requests, gap.last_request_at = gap.requests + 1, now
    if reason is GapReason.BUDGET:
        ask_for_room(session, project_id)


def gaps_within(session: Session, project_id: UUID, since: datetime, until: datetime) -> list[Gap]:
    """Those that touch the window, whose end is exclusive."""
    query = select(Gap).where(*_overlapping(project_id, since, until)).order_by(Gap.since)
    return list(session.scalars(query))


def _overlapping(project_id: UUID, since: datetime, until: datetime) -> list[ColumnElement[bool]]:
    return [Gap.project_id == project_id, Gap.until >= since, Gap.since < until]
