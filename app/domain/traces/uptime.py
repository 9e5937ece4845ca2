"""When the service ran. Between those times, traces that were pushed to it may be lost."""

from datetime import datetime, timedelta
from itertools import pairwise

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.traces.models import Uptime

# Longer than a busy machine keeps a tick waiting.
_SILENCE = timedelta(seconds=60)


def note_running(session: Session, has_just_started: bool) -> None:
    """Silence is measured on the database's clock, which also runs on through a sleep."""
    now = clock.now()
    latest = select(func.max(Uptime.position)).scalar_subquery()
    goes_on = (
        update(Uptime)
        .where(Uptime.position == latest, Uptime.seen_at > func.now() - _SILENCE)
        .values(until=func.greatest(Uptime.until, now), seen_at=func.now())
    )
    if has_just_started or not session.connection().execute(goes_on).rowcount:
        session.add(Uptime(created_at=now, until=now, seen_at=func.now()))
        session.flush()


def downtimes(session: Session, since: datetime) -> list[tuple[datetime, datetime]]:
    """Those that end after that time. What came before the first start is no downtime."""
    before = select(func.max(Uptime.position)).where(Uptime.created_at <= since).scalar_subquery()
    runs = select(Uptime).where(Uptime.position >= func.coalesce(before, 0))
    return [
        (earlier.until, later.created_at)
        for earlier, later in pairwise(session.scalars(runs.order_by(Uptime.position)))
        if earlier.until < later.created_at
    ]
