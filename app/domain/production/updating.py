"""Takes a monitor's series through their deployments and windows, and records each comparison."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from app.core.next_steps import NextStep
from app.core.text import digest
from app.domain.connections import Connection
from app.domain.production.comparing import Comparer
from app.domain.production.coverage import coverage_of
from app.domain.production.deployments import compare_with_tested, revisions_of, timeline
from app.domain.production.findings import Coverage, WindowVerdict
from app.domain.production.material_changes import report_change
from app.domain.production.measurements import active_measurements
from app.domain.production.models import (
    Deployment,
    DeploymentKind,
    Measurement,
    Monitor,
    Observation,
    Series,
    WindowComparison,
)
from app.domain.production.obstacles import Obstacle
from app.domain.production.periods import Period
from app.domain.production.samples import Switchover
from app.domain.production.series import (
    REOPENED_FOR,
    cite_period,
    cite_windows,
    close_series,
    first_window,
    is_outdated,
    lock_series,
    open_series,
    open_series_of,
    reopen_for_late_evidence,
)
from app.domain.production.traffic import Traffic, summary_of, time_to_finish
from app.domain.rubrics import Rubric
from app.domain.traces import Trace
from app.integrations.git import RevisionResolver

_NO_BASELINE = Obstacle(
    "There is no baseline. Without a deployment, the first complete window becomes the reference.",
    f"{NextStep.RECORD_DEPLOYMENT.link('Record the deployment')}, or wait for a complete window.",
)
_UNCREDITED = "No deployment is recorded, so no improvement is credited with this."
# A window stays open at least this long for the runs that began in it.
GRACE = timedelta(minutes=15)
OBSERVED_PERIOD = timedelta(hours=24)
_MOST_EMPTY_WINDOWS = 30


@dataclass(frozen=True)
class _ComparedWindow:
    """The verdict on a series' open window, as far as that has run."""

    series: Series
    period: Period
    reference: Period | None
    judgement: WindowVerdict


def _compare_window(
    session: Session,
    monitor: Monitor,
    series: Series,
    timeline: list[Deployment],
    revisions: RevisionResolver,
    until: datetime,
) -> _ComparedWindow:
    definition, deployment = series.measurement.definition, series.deployment
    window = series.window
    period = window.current.up_to(until)
    cohorts: tuple[str | None, str | None] = (None, None)
    deployed = None
    if definition.cohorts:
        cohorts = definition.cohorts.reference, definition.cohorts.current
    elif deployment and deployment.kind is DeploymentKind.PROMPT:
        # Agents keep the old prompt until they restart.
        earlier = timeline[: timeline.index(deployment)]
        prompts = [each.revision for each in earlier if each.kind is DeploymentKind.PROMPT]
        has_moved = window.reference and window.reference.until > deployment.moment
        before = deployment.revision if has_moved else next(reversed(prompts), None)
        cohorts = before, deployment.revision
    elif deployment:
        deployed = deployment.revision
    reference = period if definition.cohorts else _reference(series, timeline)
    switchovers = [
        Switchover(each.revision, each.moment, each.moment + definition.settle)
        for each in timeline
        if each.kind is not DeploymentKind.PROMPT and cohorts == (None, None)
    ]
    comparer = Comparer(
        session,
        Traffic.of_series(monitor.agent, series),
        definition,
        revisions,
        cohorts,
        deployed,
        monitor.connection_id,
        series.created_at,
        switchovers,
        _last_change(session, series, timeline, reference),
    )
    could_be_an_outage = window.could_be_an_outage(until, series.deployed_at)
    judgement = comparer.compare(reference, period, window.number, could_be_an_outage)
    if not deployment and not definition.cohorts and isinstance(reference, Period):
        judgement.reasons.append(_UNCREDITED)
    if definition.rubric_id:
        rubric = Rubric.get(session, definition.rubric_id)
        judgement.reasons.append(
            f"The scores are a judge's ({rubric.judge}), by version {rubric.version} of the "
            "rubric, for a random sample of the traces."
        )
    if deployment and deployment.revision_note:
        judgement.reasons.append(deployment.revision_note)
    return _ComparedWindow(
        series, period, reference if isinstance(reference, Period) else None, judgement
    )


def _record_comparison(
    session: Session,
    monitor: Monitor,
    observation: Observation,
    compared: _ComparedWindow,
    revisions: RevisionResolver,
    closes_window: bool,
) -> None:
    """Store a comparison. It commits together with the window's state, alert and lesson."""
    series, judgement = compared.series, compared.judgement
    window, is_material = series.window.with_verdict(judgement.verdict)
    series.window = window
    if judgement.current_is_sound:
        series.sound_until = compared.period.until
    comparison = WindowComparison(
        series=series,
        window_number=window.number,
        since=compared.period.since,
        until=compared.period.until,
        closes_window=closes_window,
        verdict=judgement.verdict,
        judgement=judgement,
        change_key=_new_key(session, compared) if is_material else None,
    )
    observation.comparisons.append(comparison)
    session.flush()
    if comparison.change_key:
        for period in {compared.period, compared.reference or compared.period}:
            cite_period(session, monitor, series, comparison, period.since, period.until)
        report_change(session, monitor, comparison, revisions)


def _reference(series: Series, timeline: list[Deployment]) -> Period | Obstacle:
    deployment, reference = series.deployment, series.window.reference
    if deployment and not deployment.deployed_at:
        return Obstacle(
            f"The deployment has no time: only traces report the release {deployment.release}.",
            NextStep.ENTER_DEPLOYMENT_TIME.link(
                "Enter its time", deployment_id=deployment.id, agent_id=deployment.agent_id
            )
            + ".",
        )
    if deployment and reference and reference.until <= deployment.moment:
        # An earlier deployment may have been recorded since.
        reference = first_window(series.measurement.definition, timeline, deployment).reference
    return reference or _NO_BASELINE


def _last_change(
    session: Session, series: Series, timeline: list[Deployment], reference: Period | Obstacle
) -> datetime | None:
    """Return the last deployment or material change before the reference's end."""
    if isinstance(reference, Obstacle):
        return None
    changes = (
        select(func.max(WindowComparison.until))
        .join(Series)
        .join(Measurement)
        .where(Series.monitor_id == series.monitor_id, Measurement.name == series.measurement.name)
        .where(WindowComparison.change_key.is_not(None), WindowComparison.since < reference.until)
    )
    deployed = [each.moment for each in timeline if each.moment < reference.until]
    return max(filter(None, [*deployed, session.scalar(changes)]), default=None)


def _new_key(session: Session, compared: _ComparedWindow) -> str | None:
    """Return the key of a material change, or None if it was reported already.

    A series that is opened again, as after a withdrawn deployment, must repeat no alert.
    """
    series = compared.series
    since = compared.period.since.astimezone(UTC).isoformat()
    subject = [str(series.measurement_id), str(series.deployment_id), series.environment]
    about = [
        series.selector.given,
        since,
        compared.judgement.verdict.value,
    ]
    key = f"change:{digest([subject, about])}"
    return (
        None if session.scalar(select(exists().where(WindowComparison.change_key == key))) else key
    )


class SeriesUpdater:
    """Brings a monitor's series up to date, within one transaction.

    All progress is stored in the series, so any check can go on where another stopped.
    """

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
        """The ids of the open series."""
        return [series.id for series in self._series]

    def apply_late_changes(self) -> None:
        """Rewind the series for late evidence, and compare the deployed revision again."""
        for series in self._series:
            reopen_for_late_evidence(self._session, self._monitor, series)
        for deployment in self._timeline[-1:]:
            compare_with_tested(self._session, deployment, self._revisions)

    def close_next_window(self) -> bool:
        """Judge and close the due window that ended first. Return False if none is due."""
        due = [series for series in self._series if self._is_due(series)]
        if not due:
            return False
        series = min(due, key=self._end)
        window, successor = series.window, self._successor(series)
        compared = self._compare(series) if self._end(series) > window.current.since else None
        if compared and not self._was_judged_alike(compared):
            self._observe(compared.period, [compared], closes_window=True)
        if successor and successor.moment <= window.current.until:
            close_series(self._session, series, f"The release {successor.release} was deployed.")
            open_series(self._session, self._monitor, series.measurement, self._timeline, successor)
        elif compared:
            self._advance(compared)
        return True

    def observe(self) -> Observation:
        """Compare each open window as far as it has run, and store the observation."""
        compared = [self._compare(series) for series in self._series]
        return self._observe(
            Period(self._now - OBSERVED_PERIOD, self._now), compared, closes_window=False
        )

    def _observe(
        self, period: Period, compared: list[_ComparedWindow], closes_window: bool
    ) -> Observation:
        session, monitor = self._session, self._monitor
        observation = Observation(
            monitor_id=monitor.id,
            task_id=self._task_id,
            since=period.since,
            until=period.until,
            summary=summary_of(session, Traffic.of(monitor.agent, monitor.environment), period),
            coverage=self._coverage(period).shortened(),
        )
        session.add(observation)
        for each in compared:
            _record_comparison(session, monitor, observation, each, self._revisions, closes_window)
        session.flush()
        return observation

    def _compare(self, series: Series) -> _ComparedWindow:
        until = min(self._now - self._time_to_finish(series), self._end(series))
        return _compare_window(
            self._session, self._monitor, series, self._timeline, self._revisions, until
        )

    def _advance(self, compared: _ComparedWindow) -> None:
        series, is_sound = compared.series, compared.judgement.current_is_sound
        closed = series.window
        window = closed.following()
        if not closed.reference and not series.deployment and is_sound:
            window = closed.as_baseline()
        elif closed.becomes_reference and not is_sound and series.sound_until:
            # As a reference, the part that went wrong later would void every window to come.
            window = replace(window, reference=closed.current.up_to(series.sound_until))
        if closed.change or (window.reference != closed.reference and not closed.has_cohorts):
            series.anchor = window
        since = max(series.anchor.current.since, self._now - REOPENED_FOR)
        if window.current.until + window.current.length * _MOST_EMPTY_WINDOWS < self._now:
            window = window.skipping_to(self._next_trace(series, window.current.since))
        series.window = window
        cite_windows(self._session, self._monitor, series, min(since, window.current.since))

    def _next_trace(self, series: Series, since: datetime) -> datetime:
        successor = self._successor(series)
        until = successor.moment if successor else self._now - GRACE
        during = Traffic.of_series(self._monitor.agent, series).during(Period(since, until))
        return self._session.scalar(select(func.min(Trace.dated_at)).where(*during)) or until

    def _is_due(self, series: Series) -> bool:
        window, end = series.window, self._end(series)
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
        traffic, window = Traffic.of_series(self._monitor.agent, series), series.window
        lookback = series.measurement.definition.reference
        return time_to_finish(self._session, traffic, window.current.since, self._now, lookback)

    def _end(self, series: Series) -> datetime:
        until, successor = series.window.current.until, self._successor(series)
        return min(until, successor.moment) if successor else until

    def _successor(self, series: Series) -> Deployment | None:
        start = self._timeline.index(series.deployment) + 1 if series.deployment else 0
        return next(iter(self._timeline[start:]), None)

    def _lost_deployment(self, series: Series) -> str | None:
        deployment = series.deployment
        if deployment is None:
            start = series.anchor.current.since
            is_covered = self._timeline and self._timeline[-1].moment <= start
            return "A deployment was recorded." if is_covered else None
        if deployment not in self._timeline:
            return "Its deployment was withdrawn or replaced."
        is_same = deployment.deployed_at == series.deployed_at
        return None if is_same else "The time of its deployment was entered."

    def _coverage(self, period: Period) -> Coverage:
        monitor = self._monitor
        return coverage_of(self._session, monitor.agent.project_id, monitor.connection_id, period)

    def _was_judged_alike(self, compared: _ComparedWindow) -> bool:
        """Return whether the window was closed before with this very verdict.

        Rewinding for one late trace also reopens the windows after it, which have not changed.
        """
        earlier = select(WindowComparison.judgement).filter_by(
            series_id=compared.series.id, since=compared.period.since, closes_window=True
        )
        latest = self._session.scalar(earlier.order_by(WindowComparison.position.desc()).limit(1))
        return latest == compared.judgement
