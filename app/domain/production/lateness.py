"""Reopens closed windows for traces, scores and reviews that arrived after them."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.issues import Review
from app.domain.production.models import Monitor, Series
from app.domain.production.periods import Period
from app.domain.production.series import as_stored, window_of
from app.domain.production.traffic import Traffic
from app.domain.traces import Trace

REOPENED_FOR = timedelta(days=7)
# A trace is stamped before its transaction commits.
_COMMIT_TIME = timedelta(minutes=1)


def reopen_for_late_evidence(session: Session, monitor: Monitor, series: Series) -> None:
    """Never past a material change: what was reported stays, and in its order."""
    window, anchor, now = window_of(series.window), window_of(series.anchor), clock.now()
    traffic = Traffic.of_series(monitor.agent, series)
    since, series.reviewed_at = series.reviewed_at - _COMMIT_TIME, now
    closed = Period(max(anchor.current.since, now - REOPENED_FOR), window.current.since)
    if window.change or window.repeats or not closed.length:
        return
    is_late = Trace.changed_at > since
    if issue_id := series.measurement.definition.issue_id:
        reviewed = select(Review.trace_key).filter_by(issue_id=UUID(issue_id))
        is_late |= Trace.key.in_(reviewed.where(Review.created_at > since))

    def first_late(period: Period) -> datetime | None:
        earliest = select(func.min(Trace.dated_at)).where(*traffic.during(period), is_late)
        return session.scalar(earliest)

    has_new_reference = window.reference and not window.has_cohorts and first_late(window.reference)
    if moment := closed.since if has_new_reference else first_late(closed):
        series.window = as_stored(anchor.skipping_to(moment))
