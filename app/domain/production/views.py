"""Monitors, series and charts, with what the API shows of them beyond their rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.production.coverage import coverage_of
from app.domain.production.deployments import deployments_of
from app.domain.production.findings import Coverage, CoverageGap
from app.domain.production.material_changes import standing_changes
from app.domain.production.models import (
    Deployment,
    Measurement,
    Monitor,
    Series,
    WindowComparison,
)
from app.domain.production.monitors import blocking_task
from app.domain.production.periods import Period
from app.domain.production.silence import silent_since

_COVERAGE_SHOWN = timedelta(days=7)
_STALE_AFTER_INTERVALS = 2
_MOST_POINTS = 1000


@dataclass(frozen=True)
class MonitorView:
    """A monitor with its present state. `MonitorSchema` describes the fields."""

    monitor: Monitor
    state: str
    blocking_task_id: UUID | None
    silent_since: datetime | None
    stale: bool
    coverage: Coverage
    changes: list[WindowComparison]


@dataclass(frozen=True)
class SeriesView:
    """A series with its latest comparison and its latest material change."""

    series: Series
    latest: WindowComparison | None
    last_change: WindowComparison | None


@dataclass(frozen=True)
class ChartPoint:
    """The latest comparison of one window."""

    comparison: WindowComparison
    # Whether any comparison of that window was one.
    material_change: bool


@dataclass(frozen=True)
class MeasurementChart:
    """A measurement over time, with the deployments and gaps that explain its shape."""

    since: datetime
    until: datetime
    title: str
    unit: str
    points: list[ChartPoint]
    deployments: list[Deployment]
    gaps: list[CoverageGap]


def monitor_view(session: Session, monitor: Monitor) -> MonitorView:
    """Return a monitor with its state, recent coverage and standing changes."""
    now, project_id = clock.now(), monitor.agent.project_id
    blocker = blocking_task(session, monitor)
    # What a provider got since the last check is not due yet. If that is long ago, `stale` says so.
    until = (monitor.last_check_at or monitor.created_at) if monitor.connection_id else now
    recent = Period(min(max(monitor.created_at, now - _COVERAGE_SHOWN), until), until)
    behind = now - (monitor.covered_until or monitor.created_at)
    return MonitorView(
        monitor,
        state=_state(monitor, blocker is not None),
        blocking_task_id=blocker.id if blocker else None,
        silent_since=silent_since(session, monitor),
        stale=not monitor.removed_at and behind > monitor.interval * _STALE_AFTER_INTERVALS,
        coverage=coverage_of(session, project_id, monitor.connection_id, recent).shortened(),
        changes=standing_changes(session, Monitor.id == monitor.id),
    )


def series_view(session: Session, series: Series) -> SeriesView:
    """Return a series with its latest comparison and material change."""
    newest = (
        select(WindowComparison)
        .filter_by(series_id=series.id)
        .order_by(WindowComparison.position.desc())
    )
    latest = session.scalar(newest.limit(1))
    change = session.scalar(newest.where(WindowComparison.change_key.is_not(None)).limit(1))
    return SeriesView(series, latest, change)


def _state(monitor: Monitor, is_blocked: bool) -> str:
    if monitor.removed_at:
        return "removed"
    if not monitor.enabled:
        return "paused"
    if is_blocked:
        return "blocked"
    if monitor.attention:
        return "needs_attention"
    return "backing_off" if monitor.failures else "active"


def chart_of(session: Session, measurement: Measurement, period: Period) -> MeasurementChart:
    """Return a measurement's chart for a period.

    A deployment that is recorded late replaces the windows after it.
    """
    monitor, definition = Monitor.get(session, measurement.monitor_id), measurement.definition
    shown = (
        select(WindowComparison)
        .join(Series)
        .where(
            Series.measurement_id == measurement.id, WindowComparison.until > WindowComparison.since
        )
        .where(WindowComparison.until > period.since, WindowComparison.since < period.until)
    )
    latest = shown.ext(distinct_on(WindowComparison.since, WindowComparison.series_id)).order_by(
        WindowComparison.since.desc(), WindowComparison.series_id, WindowComparison.position.desc()
    )
    newest: list[WindowComparison] = []
    found = session.scalars(latest.limit(_MOST_POINTS))
    for comparison in sorted(
        found, key=lambda each: (each.series.position, each.since), reverse=True
    ):
        if not newest or comparison.since < newest[-1].since:
            newest.append(comparison)
    changes = session.scalars(shown.where(WindowComparison.change_key.is_not(None)))
    changed = {(each.series_id, each.since) for each in changes}
    deployments = deployments_of(session, monitor.agent_id, monitor.environment)
    # Nothing was meant to be collected before its first window or reference.
    first = min([monitor.created_at, *(comparison.since for comparison in newest)])
    watched = period.within(Period(first, monitor.last_check_at or first))
    coverage = coverage_of(session, monitor.agent.project_id, monitor.connection_id, watched)
    return MeasurementChart(
        period.since,
        period.until,
        title=f"The {definition.title} of {monitor.title}",
        unit=definition.spec.unit,
        points=[ChartPoint(it, (it.series_id, it.since) in changed) for it in reversed(newest)],
        deployments=[it for it in deployments if period.since <= it.moment < period.until],
        gaps=coverage.gaps,
    )
