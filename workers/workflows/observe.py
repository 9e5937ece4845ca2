"""Observe: one check of a monitor. It pulls traces, closes ended windows and compares open ones."""

import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

from sqlalchemy import update
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.domain.connections import Acquisition, Connection, StopReason, acquire
from app.domain.production import (
    OBSERVED_PERIOD,
    Attention,
    Backlog,
    Monitor,
    MonitorCheck,
    Period,
    PullOutcome,
    SeriesUpdater,
    admit_checks,
    ask_for_attention,
    fetch_deployed_revision,
    link_traces,
    make_checks_due,
    record_check,
    review_by_rules,
    selector_problem,
    start_diagnosis_if_due,
    start_scoring_if_due,
    wanted_periods,
)
from app.domain.tasks import ObserveInput, TaskRun
from app.domain.traces import Trace
from app.integrations.providers import PullWindow
from schemas.task_results import ObserveResult

# Other monitors wait meanwhile. What is left goes to the next check.
_PULL_SECONDS = 300
_MOST_WINDOWS = 200


@dataclass(frozen=True)
class _PullPlan:
    """What a check is to pull. It is a step, so a resumed check pulls the same windows."""

    connection_id: UUID
    wanted: list[Period]
    windows: list[Period]
    # The uncollected seconds before the pull.
    backlog: float


def run(task: TaskRun[ObserveInput]) -> ObserveResult:
    """Check the monitor, and store an observation."""
    with transaction() as session:
        monitor = Monitor.get(session, task.input.monitor_id)
    if problem := selector_problem(monitor.agent):
        return task.step("attention", partial(_stop, task, monitor.id, problem), ObserveResult)
    pulled, now = _collect(task, monitor) if monitor.connection_id else (PullOutcome(), clock.now())
    task.report("Comparing")
    with transaction() as session:
        fetch_deployed_revision(session, monitor, task.processes)
    with task.fenced() as session:
        link_traces(session, monitor.agent, Trace.dated_at >= now - OBSERVED_PERIOD)
    is_behind = _close_windows(task, monitor, now)
    result = task.step(
        "observe", partial(_observe, task, monitor.id, pulled, now, is_behind), ObserveResult
    )
    with transaction() as session:
        # The next monitor need not wait for a tick.
        admit_checks(session)
    return result


def _collect(task: TaskRun[ObserveInput], monitor: Monitor) -> tuple[PullOutcome, datetime]:
    plan = task.step("plan", partial(_plan, task, monitor), _PullPlan)
    connection_id, left = plan.connection_id, task.input.max_traces
    deadline = time.monotonic() + _PULL_SECONDS
    acquisitions: list[Acquisition] = []
    for period in plan.windows:
        window, seconds = PullWindow(period.since, period.until), deadline - time.monotonic()
        acquisitions.append(acquire(task, connection_id, window, left, seconds=seconds))
        left -= acquisitions[-1].traces
        if left <= 0 or acquisitions[-1].stop not in (None, StopReason.MISSED_TRACES):
            break
    with transaction() as session:
        after = Backlog.of(session, Connection.get(session, connection_id), plan.wanted)
    return PullOutcome(acquisitions, (plan.backlog, after.seconds)), plan.wanted[-1].until


def _plan(task: TaskRun[ObserveInput], monitor: Monitor, session: Session) -> _PullPlan:
    wanted = wanted_periods(session, monitor, clock.now(), task.input.catch_up_days)
    connection = Connection.get(session, str(monitor.connection_id))
    backlog = Backlog.of(session, connection, wanted)
    return _PullPlan(connection.id, wanted, backlog.windows, backlog.seconds)


def _close_windows(task: TaskRun[ObserveInput], monitor: Monitor, now: datetime) -> bool:
    """Close the windows that have ended, and return whether more are left.

    It needs no steps, since each series holds its own progress.
    """
    with task.fenced() as session:
        updater = SeriesUpdater(session, monitor.id, task.id, now)
        updater.apply_late_changes()
    if not (reviewed := updater.series_ids):
        return False
    review_by_rules(task, monitor, now)
    for _ in range(_MOST_WINDOWS):
        with task.fenced() as session:
            updater = SeriesUpdater(session, monitor.id, task.id, now)
            if updater.series_ids == reviewed and not updater.close_next_window():
                return False
        if updater.series_ids != reviewed:
            review_by_rules(task, monitor, now)
            reviewed = updater.series_ids
    return True


def _observe(
    task: TaskRun[ObserveInput],
    monitor_id: UUID,
    pulled: PullOutcome,
    now: datetime,
    is_behind: bool,
    session: Session,
) -> ObserveResult:
    observation = SeriesUpdater(session, monitor_id, task.id, now).observe()
    observation.acquisition_ids = [str(each.id) for each in pulled.acquisitions]
    monitor = _settled(session, task, monitor_id)
    record_check(session, monitor, pulled, now)
    if task.input.scheduled:
        start_diagnosis_if_due(session, monitor)
    start_scoring_if_due(session, monitor, task.input.scheduled)
    if is_behind:
        make_checks_due(session, Monitor.id == monitor_id)
    reasons = (each.reason for each in pulled.acquisitions if each.reason)
    return ObserveResult(monitor_id, observation.id, next(reasons, None))


def _stop(
    task: TaskRun[ObserveInput], monitor_id: UUID, problem: str, session: Session
) -> ObserveResult:
    ask_for_attention(session, _settled(session, task, monitor_id), Attention.SELECTOR, problem)
    return ObserveResult(monitor_id, None, problem)


def _settled(session: Session, task: TaskRun[ObserveInput], monitor_id: UUID) -> Monitor:
    monitor = Monitor.get(session, monitor_id, lock=True)
    session.execute(update(MonitorCheck).filter_by(task_id=task.id).values(settled=True))
    return monitor
