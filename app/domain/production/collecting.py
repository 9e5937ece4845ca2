"""Works out which windows a check pulls from its provider, and how far it is behind.

A pull takes all of the provider's project, so the limit also counts the traces of other agents.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.connections import Connection, latest_acquisitions
from app.domain.production.deployments import revisions_of, timeline
from app.domain.production.measurements import active_measurements
from app.domain.production.models import Monitor, MonitorCheck
from app.domain.production.periods import Period, joined, total, without
from app.domain.production.series import first_window, open_series_of

_FIRST_PULL = timedelta(hours=24)


@dataclass(frozen=True)
class Backlog:
    """What a monitor still has to pull."""

    # Oldest first, so that windows become complete in their order.
    windows: list[Period]
    # The time that is still to be collected.
    seconds: float

    @classmethod
    def of(cls, session: Session, connection: Connection, wanted: list[Period]) -> Self:
        """Return the parts of the wanted periods that no pull has finished."""
        latest = latest_acquisitions(session, connection, wanted[0].since, wanted[-1].until)
        done = [Period(each.since, each.until) for each in latest if not each.can_continue]
        missing = without(wanted, done)
        unfinished = [each for each in latest if each.can_continue]
        # An assessment takes a sample of a week, and finishing that could take a monitor months.
        checks = select(MonitorCheck.task_id).where(
            MonitorCheck.task_id.in_([it.task_id for it in unfinished])
        )
        of_monitors = set(session.scalars(checks))
        begun = {
            period: Period(each.reached or each.until, each.until)
            for each in unfinished
            if each.task_id in of_monitors
            for period in [Period(each.since, each.until)]
            if any(period.within(part).length for part in missing)
        }
        overlap = timedelta(minutes=connection.overlap_minutes)
        pulled_until = {period.until for period in (*done, *begun)}
        new = [
            Period(part.since - overlap, part.until) if part.since in pulled_until else part
            for part in without(missing, begun)
        ]
        return cls(sorted([*begun, *new]), total(without(missing, begun.values())).total_seconds())


def wanted_periods(
    session: Session, monitor: Monitor, now: datetime, catch_up_days: float | None
) -> list[Period]:
    """Return the times whose traces a monitor needs.

    They are the references of its measurements, and recent time as far back as catch-up allows.
    """
    deployments = timeline(session, monitor, revisions_of(session, monitor.agent.project_id))
    starts, references = [monitor.created_at - _FIRST_PULL], []
    for measurement in active_measurements(session, monitor.id):
        definition, series = measurement.definition, open_series_of(session, measurement)
        coming = deployments[-1:]
        if series and series.deployment in deployments:
            coming = deployments[deployments.index(series.deployment) :]
            coming = coming[1:] if series.deployed_at else coming
        windows = [first_window(definition, deployments, each) for each in coming]
        windows += [series.window] if series else []
        starts += [window.current.since for window in windows]
        if definition.cohorts:
            starts.append(now - definition.current)
        else:
            references += [window.reference.up_to(now) for window in windows if window.reference]
    horizon = now - timedelta(days=catch_up_days or monitor.catch_up_days)
    since = horizon if catch_up_days else max(min(starts), horizon)
    return joined([*references, Period(since, now)])
