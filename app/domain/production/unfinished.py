"""How long runs take. Quick ones report first, so the newest traces are no fair sample."""

from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.traces import Trace

_RUNS = 1000
_SHARE_FINISHED = 0.99
_LONGEST_MS = timedelta(hours=6) / timedelta(milliseconds=1)


def time_to_finish(
    session: Session, traffic: Traffic, start: datetime, now: datetime, lookback: timedelta
) -> timedelta:
    """Of the latest runs, and of those before the window's start, whose slow ones have ended."""
    slowest = []
    for until in (start, now):
        runs = select(Trace.latency_ms).where(*traffic.during(Period(start - lookback, until)))
        latest = runs.order_by(Trace.dated_at.desc(), Trace.key.desc()).limit(_RUNS).subquery()
        slow = func.percentile_disc(_SHARE_FINISHED).within_group(latest.c.latency_ms)
        slowest.append(select(slow).scalar_subquery())
    milliseconds = session.scalar(select(func.greatest(0, *slowest)))
    return timedelta(milliseconds=min(milliseconds or 0, _LONGEST_MS))
