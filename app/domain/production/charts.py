"""A measurement over time, with the deployments and gaps that explain its shape."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.production.coverage import coverage_of
from app.domain.production.deployments import deployments_of
from app.domain.production.models import Measurement, Monitor, Series, WindowComparison
from app.domain.production.periods import Period

_MOST_POINTS = 1000


def chart_of(session: Session, measurement: Measurement, period: Period) -> Json:
    """As in ChartSchema. A deployment that is recorded late replaces the windows after it."""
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
    looks: list[WindowComparison] = []
    found = session.scalars(latest.limit(_MOST_POINTS))
    for look in sorted(found, key=lambda each: (each.series.position, each.since), reverse=True):
        if not looks or look.since < looks[-1].since:
            looks.append(look)
    changes = session.scalars(shown.where(WindowComparison.change_key.is_not(None)))
    changed = {(each.series_id, each.since) for each in changes}
    deployments = deployments_of(session, monitor.agent_id, monitor.environment)
    # Nothing was meant to be collected before its first window or reference.
    first = min([monitor.created_at, *(look.since for look in looks)])
    watched = period.within(Period(first, monitor.last_check_at or first))
    coverage = coverage_of(session, monitor.agent.project_id, monitor.connection_id, watched)
    return {
        "since": period.since,
        "until": period.until,
        "title": f"The {definition.title} of {monitor.title}",
        "unit": definition.gauge.unit,
        "points": [_point(it, (it.series_id, it.since) in changed) for it in reversed(looks)],
        "deployments": [it for it in deployments if period.since <= it.moment < period.until],
        "gaps": [gap.as_json() for gap in coverage.gaps],
    }


def _point(look: WindowComparison, has_change: bool) -> Json:
    return look.judgement | {
        "comparison_id": look.id,
        "series_id": look.series_id,
        "since": look.since,
        "until": look.until,
        "material_change": has_change,
        "n": look.judgement["current"]["n"],
    }
