"""Notices that an agent's traffic has stopped, judged by when the agent is usually busy.

The history is cut into slots of ten minutes, and a slot counts once however many traces it has, so
that a session or a batch is not taken for steady traffic.
"""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.connections import Connection
from app.domain.notifications import raise_alert
from app.domain.production.coverage import coverage_of
from app.domain.production.deployments import deployments_of
from app.domain.production.models import Deployment, Monitor
from app.domain.production.periods import LEEWAY, Period, format_time, total, without
from app.domain.production.traffic import Traffic
from app.domain.traces import Trace

SLOT = timedelta(minutes=10)
HISTORY = timedelta(weeks=5)
_HOUR, _DAY, _WEEK = 1, 24, 168
# The chance that traffic of the usual rate leaves a stretch empty which is then called silent.
_CHANCE = 1e-5
# A history that is so many hours short of a whole day or week counts as one.
_SLACK = 4
_SHORTEST_NIGHT = 6
_LONG_WEEKEND = 84
_FEWEST_SLOTS = 10
_FEWEST_SLOTS_AFTER_A_DEPLOYMENT = 5
_LONGEST_RUN = timedelta(hours=6)


@dataclass(frozen=True)
class Pause:
    """A time without traces and the traffic before it, in hours from the last trace."""

    # The time of each earlier slot that had a trace, in order. None is after zero.
    busy: NDArray[np.float64]
    # The start and end of each part of the pause in which a trace would have been seen.
    watched: list[tuple[float, float]]

    @property
    def hours(self) -> float:
        """How long traces were watched for, and none came."""
        return sum(end - start for start, end in self.watched)

    def is_unusual(self, follows_a_deployment: bool) -> bool:
        """Return whether the pause is too long for the traffic before it.

        With `follows_a_deployment`, no trace has come in a whole day since one.
        """
        if len(self.busy) < _FEWEST_SLOTS:
            return follows_a_deployment and (not self._count(_WEEK) or self._lacks_a_few(_WEEK))
        longest = float(np.diff(self.busy).max())
        if self._count(_WEEK):
            # The last is for an agent that runs seldom but regularly, such as a nightly job.
            return (
                self._lacks_many(_WEEK)
                or (follows_a_deployment and self._lacks_a_few(_WEEK))
                or self.hours > max(3 * longest, _DAY)
            )
        works_at_night = self._count(_DAY) > 0 and longest < _SHORTEST_NIGHT
        return (
            follows_a_deployment
            or (works_at_night and self._lacks_many(_DAY))
            or self.hours > max(2 * longest, _LONG_WEEKEND)
        )

    def _count(self, cycle: int) -> int:
        """Return how many whole days or weeks the history has."""
        return int((_SLACK - self.busy[0]) // cycle) if len(self.busy) else 0

    def _lacks_many(self, cycle: int) -> bool:
        # At an unchanged rate, each busy slot is as likely to be in this cycle as in any other.
        count = self._count(cycle)
        return self._usual_slots(cycle) * count * math.log1p(1 / count) > -math.log(_CHANCE)

    def _lacks_a_few(self, cycle: int) -> bool:
        return self._usual_slots(cycle) >= _FEWEST_SLOTS_AFTER_A_DEPLOYMENT

    def _usual_slots(self, cycle: int) -> int:
        """The busy slots at these times of a typical earlier day or week.

        It is the fewest also with the clock an hour either way, which allows for a clock change.
        """
        age, typical = -self.busy // cycle, []
        for shift in (-_HOUR, 0, _HOUR):
            times = self.busy + shift
            recurrences = np.zeros(len(times))
            for start, end in self.watched:
                recurrences += (end - times) // cycle - (start - times) // cycle
            sums = [int(recurrences[age == n].sum()) for n in range(self._count(cycle))]
            typical.append(median_low(sums))
        return min(typical)


def check_silence(session: Session, monitor: Monitor, now: datetime) -> None:
    """Record whether the agent's traffic has stopped, and raise one alert when it stops.

    Several monitors of one environment share that alert.
    """
    last = _last_trace(session, monitor, now)
    deployments = deployments_of(session, monitor.agent_id, monitor.environment)
    unanswered = [it for it in deployments if not last or last < it.moment + LEEWAY]
    deployment = next((it for it in unanswered if it.deployed_at), None)
    since = last or (deployment.moment if deployment else None)
    was_silent, monitor.silent_since = monitor.silent_since, None
    if since is None or not _is_silent(session, monitor, Period(since, now), deployment):
        return
    monitor.silent_since = since
    # Traces that arrive late may move the start of a silence that goes on.
    if was_silent and monitor.last_check_at and since < monitor.last_check_at:
        return
    text = f"No trace has come since {format_time(since)}, although the agent is usually busier."
    if deployment:
        since_when = f"since {format_time(last)}" if last else "at all"
        text = (
            f"The release {deployment.release} was deployed at {format_time(deployment.moment)}, "
            f"and no trace has come {since_when}."
        )
    raise_alert(
        session,
        key=f"silence:{monitor.agent_id}:{monitor.environment}:{since.timestamp()}",
        kind="silence",
        title=f"{monitor.title} has gone silent",
        text=f"{text} Check that it runs, and that its traces reach Ratchet with its selector and "
        f"this environment. If it was stopped on purpose, "
        f"{NextStep.PAUSE_MONITOR.link('pause the monitor', monitor_id=monitor.id)}.",
        project_id=monitor.agent.project_id,
        agent_id=monitor.agent_id,
        path=f"/monitors/{monitor.id}",
    )


def silent_since(session: Session, monitor: Monitor) -> datetime | None:
    """Return when a monitor's traffic stopped.

    It is None as soon as a trace is back, without waiting for a check.
    """
    since = monitor.silent_since
    if since is None or not monitor.enabled:
        return None
    return None if _last_trace(session, monitor, clock.now(), after=since) else since


def silent_monitors(session: Session) -> list[Monitor]:
    """Return one monitor for each agent and environment whose traffic has stopped."""
    noted = select(Monitor).join(Agent).where(Monitor.silent_since.is_not(None), ~Agent.excluded)
    found: dict[object, Monitor] = {}
    for monitor in session.scalars(noted.order_by(Monitor.position)).all():
        if silent_since(session, monitor):
            found.setdefault((monitor.agent_id, monitor.environment), monitor)
    return list(found.values())


def _last_trace(
    session: Session, monitor: Monitor, now: datetime, after: datetime | None = None
) -> datetime | None:
    traffic = Traffic.of(monitor.agent, monitor.environment)
    latest = select(Trace.dated_at).where(*traffic.conditions(), Trace.dated_at <= now)
    if after:
        latest = latest.where(Trace.dated_at > after)
    return session.scalar(latest.order_by(Trace.dated_at.desc()).limit(1))


def _is_silent(
    session: Session, monitor: Monitor, empty: Period, deployment: Deployment | None
) -> bool:
    if empty.length < timedelta(hours=1):
        return False
    busy, delay = _history(session, monitor, empty.since)
    if monitor.connection_id:
        delay += timedelta(minutes=Connection.get(session, monitor.connection_id).overlap_minutes)
    due = empty.up_to(empty.until - delay)
    gaps = coverage_of(session, monitor.agent.project_id, monitor.connection_id, due).gaps
    watched = without([due], (gap.period for gap in gaps))
    follows_a_deployment = deployment is not None and total(
        part.within(Period(deployment.moment, due.until)) for part in watched
    ) >= timedelta(days=1)
    hours = [(_hours(it.since - empty.since), _hours(it.until - empty.since)) for it in watched]
    return Pause(busy, hours).is_unusual(follows_a_deployment)


def _history(
    session: Session, monitor: Monitor, last: datetime
) -> tuple[NDArray[np.float64], timedelta]:
    """Return the busy slots, and how long after its start a slow run's trace is complete."""
    traffic = Traffic.of(monitor.agent, monitor.environment)
    slots = session.execute(
        select(func.max(Trace.dated_at), func.coalesce(func.max(Trace.latency_ms), 0))
        .where(*traffic.conditions(), Trace.dated_at > last - HISTORY, Trace.dated_at <= last)
        .group_by(func.date_bin(SLOT, Trace.dated_at, last + timedelta(microseconds=1)))
    ).all()
    slow_ms = float(np.percentile([latency for _, latency in slots] or [0], 90))
    busy = np.sort([_hours(moment - last) for moment, _ in slots])
    return busy, min(timedelta(milliseconds=slow_ms), _LONGEST_RUN)


def _hours(length: timedelta) -> float:
    return length / timedelta(hours=1)
