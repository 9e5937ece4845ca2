"""Opens, closes and rewinds series, and keeps the traces of their windows from being deleted."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Record
from app.core.locks import hold
from app.domain.issues import Review
from app.domain.production.metrics import MeasurementDefinition
from app.domain.production.models import Deployment, JudgedTrace, Measurement, Monitor, Series
from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.production.windows import Window, after_deployment, of_cohorts, without_reference
from app.domain.traces import PeriodCitation, Trace, release

REOPENED_FOR = timedelta(days=7)
# A trace is stamped before its transaction commits.
_COMMIT_TIME = timedelta(minutes=1)


def lock_series(session: Session, monitor_id: UUID) -> None:
    """Lock a monitor's series until the commit. Take this lock before the monitor's row."""
    hold(session, str(monitor_id))


def open_series_of(session: Session, measurement: Measurement) -> Series | None:
    """Return a measurement's open series, if it has one."""
    return session.scalar(select(Series).filter_by(measurement_id=measurement.id, closed_at=None))


def first_window(
    definition: MeasurementDefinition, timeline: list[Deployment], deployment: Deployment
) -> Window:
    """Return the first window after a deployment. Without its time there is no reference."""
    if not deployment.deployed_at:
        return without_reference(deployment.moment, definition.current)
    earlier = timeline[: timeline.index(deployment)]
    return after_deployment(
        deployment.deployed_at,
        earlier[-1].moment if earlier else None,
        definition.reference,
        definition.current,
        definition.settle,
    )


def open_series(
    session: Session,
    monitor: Monitor,
    measurement: Measurement,
    timeline: list[Deployment],
    deployment: Deployment | None,
) -> Series:
    """Start a measurement's series under a deployment, or under none."""
    definition = measurement.definition
    if definition.cohorts:
        start = _start_of_cohorts(session, monitor, definition, deployment)
        window = of_cohorts(start, definition.current)
    elif deployment:
        window = first_window(definition, timeline, deployment)
    else:
        earlier = select(func.max(Series.closed_at)).filter_by(measurement_id=measurement.id)
        start = session.scalar(earlier) or measurement.accepted_at or clock.now()
        window = without_reference(start, definition.current)
    series = Series(
        monitor_id=monitor.id,
        measurement=measurement,
        deployment=deployment,
        deployed_at=deployment.deployed_at if deployment else None,
        selector=monitor.agent.selector,
        environment=monitor.environment,
        window=window,
        anchor=window,
        reviewed_at=clock.now(),
    )
    session.add(series)
    session.flush()
    cite_windows(session, monitor, series, window.current.since)
    return series


def close_series(session: Session, series: Series, why: str) -> None:
    """Close a series for that reason, and allow its traces to be deleted."""
    series.closed_at, series.closed_because = clock.now(), why
    release(session, series)
    session.flush()


def is_outdated(series: Series, monitor: Monitor) -> str | None:
    """Return why a series no longer fits its monitor, or None if it does."""
    if series.selector != monitor.agent.effective_selector:
        return "The agent's selector changed."
    return "The environment changed." if series.environment != monitor.environment else None


def cite_windows(session: Session, monitor: Monitor, series: Series, since: datetime) -> None:
    """Keep a series' reference, and all its traces from that time on, from being deleted."""
    release(session, series)
    cite_period(session, monitor, series, series, since, None)
    if reference := series.window.reference:
        cite_period(session, monitor, series, series, reference.since, reference.until)


def cite_period(
    session: Session,
    monitor: Monitor,
    series: Series,
    record: Record,
    since: datetime,
    until: datetime | None,
) -> None:
    """Keep a series' traces of one period from being deleted, on behalf of a record."""
    session.add(
        PeriodCitation(
            project_id=monitor.agent.project_id,
            record_id=record.id,
            record_kind=record.__tablename__,
            selector=series.selector,
            environment=series.environment,
            since=since,
            until=until,
        )
    )


def _start_of_cohorts(
    session: Session,
    monitor: Monitor,
    definition: MeasurementDefinition,
    deployment: Deployment | None,
) -> datetime:
    """Return the time of the canary's first recent trace, as it usually runs already."""
    now, traffic = clock.now(), Traffic.of(monitor.agent, monitor.environment)
    earliest = now - definition.current
    if deployment and deployment.deployed_at:
        earliest = max(earliest, deployment.deployed_at + definition.settle)
    canary = definition.cohorts.current if definition.cohorts else ""
    is_canary = func.starts_with(canary, traffic.revision) | func.starts_with(
        traffic.revision, canary
    )
    first = select(func.min(Trace.dated_at)).where(
        *traffic.during(Period(earliest, now)), is_canary
    )
    return session.scalar(first) or max(now, earliest)


def reopen_for_late_evidence(session: Session, monitor: Monitor, series: Series) -> None:
    """Rewind a series to the first closed window that has late traces, scores or reviews.

    It never rewinds past a material change, so what was reported stays, and in its order.
    """
    window, anchor, now = series.window, series.anchor, clock.now()
    traffic = Traffic.of_series(monitor.agent, series)
    since, series.reviewed_at = series.reviewed_at - _COMMIT_TIME, now
    closed = Period(max(anchor.current.since, now - REOPENED_FOR), window.current.since)
    if window.change or window.repeats or not closed.length:
        return
    is_late = Trace.changed_at > since
    if issue_id := series.measurement.definition.issue_id:
        reviewed = select(Review.trace_key).filter_by(issue_id=issue_id)
        is_late |= Trace.key.in_(reviewed.where(Review.created_at > since))

    is_late_in_window = is_late
    if rubric_id := series.measurement.definition.rubric_id:
        # Not in the reference, which gets further scores at most checks.
        judged = select(JudgedTrace.trace_key).filter_by(rubric_id=rubric_id)
        is_late_in_window |= Trace.key.in_(judged.where(JudgedTrace.created_at > since))

    def first_late(period: Period) -> datetime | None:
        wanted = is_late_in_window if period is closed else is_late
        earliest = select(func.min(Trace.dated_at)).where(*traffic.during(period), wanted)
        return session.scalar(earliest)

    has_new_reference = window.reference and not window.has_cohorts and first_late(window.reference)
    if moment := closed.since if has_new_reference else first_late(closed):
        series.window = anchor.skipping_to(moment)
