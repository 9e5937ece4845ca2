"""Takes a monitor's series through their deployments and windows, in order."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.domain.connections import Connection
from app.domain.production import looks
from app.domain.production.coverage import Coverage, coverage_of
from app.domain.production.deployments import compare_with_tested, timeline
from app.domain.production.lateness import REOPENED_FOR, reopen_for_late_evidence
from app.domain.production.looks import Look
from app.domain.production.measurements import active_measurements
from app.domain.production.models import Deployment, Monitor, Observation, Series, WindowComparison
from app.domain.production.periods import Period
from app.domain.production.repositories import revisions_of
from app.domain.production.series import (
    as_stored,
    cite_windows,
    close_series,
    is_outdated,
    lock_series,
    open_series,
    open_series_of,
    window_of,
)
from app.domain.production.traffic import Traffic
from app.domain.production.unfinished import time_to_finish
from app.domain.production.values import summary_of
from app.domain.traces import Trace

# A window stays open at least this long for the runs that began in it.
GRACE = timedelta(minutes=15)
DESCRIBED = timedelta(hours=24)
_MOST_EMPTY_WINDOWS = 30


class SeriesUpdater:
    """For one transaction. Its progress is in the series, so any check can go on from any other."""

    def __init__(self, session: Session, monitor_id: UUID, task_id: UUID, now: datetime) -> None:
        lock_series(session, monitor_id)
        self._session, self._task_id = session, task_id
        self._monitor = monitor = Monitor.get(session, monitor_id)
        # A check that ran beside this one may have seen further.
        self._now = max(now, monitor.last_check_at or now)
        self._revisions = revisions_of(session, monitor.agent.project_id)
        self._timeline = timeline(session, monitor, self._revisions)
        self._series: list[Series] = []
        for measurement in active_measurements(session, monitor_id):
            series = open_series_of(session, measurement)
            if series and (why := is_outdated(series, monitor) or self._lost_deployment(series)):
                close_series(session, series, why)
                series = None
            latest = self._timeline[-1] if self._timeline else None
            self._series.append(
                series or open_series(session, monitor, measurement, self._timeline, latest)
            )

    @property
    def series_ids(self) -> list[UUID]:
        return [series.id for series in self._series]

    def take_in_late_facts(self) -> None:
        for series in self._series:
            reopen_for_late_evidence(self._session, self._monitor, series)
        for deployment in self._timeline[-1:]:
            compare_with_tested(deployment, self._revisions)

    def close_a_window(self) -> bool:
        """The one that ended first. False when none is due."""
        due = [series for series in self._series if self._is_due(series)]
        if not due:
            return False
        series = min(due, key=self._end)
        window, successor = window_of(series.window), self._successor(series)
        seen = self._look(series) if self._end(series) > window.current.since else None
        if seen and not self._was_judged_alike(seen):
            self._observe(seen.period, [seen], closes_window=True)
        if successor and successor.moment <= window.current.until:
            close_series(self._session, series, f"The release {successor.release} was deployed.")
            open_series(self._session, self._monitor, series.measurement, self._timeline, successor)
        elif seen:
            self._advance(seen)
        return True

    def observe(self) -> Observation:
        seen = [self._look(series) for series in self._series]
        return self._observe(Period(self._now - DESCRIBED, self._now), seen, closes_window=False)

    def _observe(self, period: Period, seen: list[Look], closes_window: bool) -> Observation:
        session, monitor = self._session, self._monitor
        observation = Observation(
            monitor_id=monitor.id,
            task_id=self._task_id,
            since=period.since,
            until=period.until,
            summary=summary_of(session, Traffic.of(monitor.agent, monitor.environment), period),
            coverage=self._coverage(period).as_json(),
        )
        session.add(observation)
        for each in seen:
            looks.record(session, monitor, observation, each, self._revisions, closes_window)
        session.flush()
        return observation

    def _look(self, series: Series) -> Look:
        until = min(self._now - self._time_to_finish(series), self._end(series))
        return looks.look(
            self._session, self._monitor, series, self._timeline, self._revisions, until
        )

    def _advance(self, seen: Look) -> None:
        series, is_sound = seen.series, seen.judgement.current_is_sound
        closed = window_of(series.window)
        window = closed.following()
        if not closed.reference and not series.deployment and is_sound:
            window = closed.as_baseline()
        elif closed.becomes_reference and not is_sound and series.sound_until:
            # As a reference, the part that went wrong later would void every window to come.
            window = replace(window, reference=closed.current.up_to(series.sound_until))
        if closed.change or (window.reference != closed.reference and not closed.has_cohorts):
            series.anchor = as_stored(window)
        since = max(window_of(series.anchor).current.since, self._now - REOPENED_FOR)
        if window.current.until + window.current.length * _MOST_EMPTY_WINDOWS < self._now:
            window = window.skipping_to(self._next_trace(series, window.current.since))
        series.window = as_stored(window)
        cite_windows(self._session, self._monitor, series, min(since, window.current.since))

    def _next_trace(self, series: Series, since: datetime) -> datetime:
        successor = self._successor(series)
        until = successor.moment if successor else self._now - GRACE
        during = Traffic.of_series(self._monitor.agent, series).during(Period(since, until))
        return self._session.scalar(select(func.min(Trace.dated_at)).where(*during)) or until

    def _is_due(self, series: Series) -> bool:
        window, end = window_of(series.window), self._end(series)
        grace = timedelta()
        if not self._successor(series):
            if end + GRACE > self._now:
                return False
            grace = max(GRACE, self._time_to_finish(series))
        if not self._monitor.connection_id:
            return not grace or end + grace <= self._now
        if grace:
            overlap = Connection.get(self._session, self._monitor.connection_id).overlap_minutes
            grace = max(grace, timedelta(minutes=overlap))
        horizon = self._now - timedelta(days=self._monitor.catch_up_days)
        if end < horizon:
            return True
        awaited = [Period(max(window.current.since, horizon), end + grace), window.reference]
        if window.has_cohorts:
            awaited.pop()
        return not any(self._coverage(period).uncollected for period in awaited if period)

    def _time_to_finish(self, series: Series) -> timedelta:
        traffic, window = Traffic.of_series(self._monitor.agent, series), window_of(series.window)
        lookback = series.measurement.definition.reference
        return time_to_finish(self._session, traffic, window.current.since, self._now, lookback)

    def _end(self, series: Series) -> datetime:
        until, successor = window_of(series.window).current.until, self._successor(series)
        return min(until, successor.moment) if successor else until

    def _successor(self, series: Series) -> Deployment | None:
        start = self._timeline.index(series.deployment) + 1 if series.deployment else 0
        return next(iter(self._timeline[start:]), None)

    def _lost_deployment(self, series: Series) -> str | None:
        deployment = series.deployment
        if deployment is None:
            start = window_of(series.anchor).current.since
            is_covered = self._timeline and self._timeline[-1].moment <= start
            return "A deployment was recorded." if is_covered else None
        if deployment not in self._timeline:
            return "Its deployment was withdrawn or replaced."
        is_same = deployment.deployed_at == series.deployed_at
        return None if is_same else "The time of its deployment was entered."

    def _coverage(self, period: Period) -> Coverage:
        monitor = self._monitor
        return coverage_of(self._session, monitor.agent.project_id, monitor.connection_id, period)

    def _was_judged_alike(self, seen: Look) -> bool:
        """A window that is reopened for one late trace brings those after it along."""
        earlier = select(WindowComparison.judgement).filter_by(
            series_id=seen.series.id, since=seen.period.since, closes_window=True
        )
        latest = self._session.scalar(earlier.order_by(WindowComparison.position.desc()).limit(1))
        return bool(latest == seen.judgement.as_json())
