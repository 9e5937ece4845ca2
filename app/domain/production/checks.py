"""Starts monitors' checks a few at a time, and deals with those that failed.

A worker of the short queue has two slots. Checks that pull may take long, so they get one. Checks
of stored traces are quick, and only one waits for the other slot, so Detect never queues behind
many. The monitors that are due wait in their table, the longest due first.
"""

from dataclasses import dataclass
from itertools import count

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.broker import Queue
from app.core.database import transaction
from app.core.locks import Lock, hold_if_free
from app.core.next_steps import NextStep
from app.core.typed_json import to_json
from app.domain.production.deployments import link_new_traces
from app.domain.production.health import alert_about_monitor, back_off
from app.domain.production.models import Monitor, MonitorCheck
from app.domain.tasks import (
    GOING,
    OBSERVE,
    ObserveInput,
    Task,
    TaskState,
    publish_after_commit,
    recent_pulses,
    record_event,
)
from app.domain.traces import note_running

_ticks = count()


@dataclass(frozen=True)
class CheckOptions:
    """The options of Analyze now. A limit that is None is the monitor's own."""

    max_traces: int | None = None
    catch_up_days: float | None = None
    auto_resume: bool = False


def start_due_checks() -> None:
    """Do the monitors' part of a tick: schedule checks, and link new traces to improvements."""
    with transaction() as session:
        note_running(session, has_just_started=next(_ticks) == 0)
    schedule_checks()
    link_new_traces()


def schedule_checks() -> None:
    """Deal with the checks that have ended or were interrupted, and start those that are due."""
    with transaction() as session:
        has_ended = MonitorCheck.task.has(Task.finished_at.is_not(None))
        is_interrupted = ~MonitorCheck.alerted & MonitorCheck.task.has(
            Task.state == TaskState.INTERRUPTED
        )
        for check in unsettled_checks(session, has_ended | is_interrupted):
            _settle(session, check)
        admit_checks(session)


def _settle(session: Session, check: MonitorCheck) -> None:
    """Back off after a failed check, or alert about an interrupted one, which blocks its monitor.

    A check that reaches its end settles itself.
    """
    free = select(Monitor).filter_by(id=check.monitor_id)
    monitor = session.scalar(free.with_for_update(skip_locked=True, key_share=True))
    if monitor is None:
        return
    task = check.task
    if task.state is TaskState.INTERRUPTED:
        check.alerted = True
        resume = NextStep.RESUME_TASK.link("resume it", task_id=task.id)
        by_itself = NextStep.CHANGE_MONITOR.link(
            "go on by itself", monitor_id=monitor.id, field="auto_resume"
        )
        text = (
            f"No check runs until you {resume}, or discard it. You can also let this monitor "
            f"{by_itself}. {task.error or ''}"
        )
        title = f"A check of {monitor.title} was interrupted"
        alert_about_monitor(session, monitor, "interrupted", task.id, title, text.strip())
        return
    check.settled = True
    if task.state is TaskState.FAILED:
        back_off(monitor, task.error or "Its last check failed.")


def unsettled_checks(session: Session, *which: ColumnElement[bool]) -> list[MonitorCheck]:
    """Return the checks whose end has not been dealt with, oldest first."""
    query = (
        select(MonitorCheck).where(~MonitorCheck.settled, *which).order_by(MonitorCheck.position)
    )
    return list(session.scalars(query))


def blocked_monitors(session: Session) -> list[Monitor]:
    """Return the enabled monitors that will run no check until a person acts."""
    waits = MonitorCheck.task.has(Task.state.not_in(GOING) & Task.finished_at.is_(None))
    has_waiting_check = exists().where(
        MonitorCheck.monitor_id == Monitor.id, ~MonitorCheck.settled, waits
    )
    is_stopped = Monitor.attention.is_not(None) & Monitor.next_check_at.is_(None)
    blocked = select(Monitor).where(Monitor.enabled, has_waiting_check | is_stopped)
    return list(session.scalars(blocked.order_by(Monitor.position)))


def start_check(session: Session, monitor: Monitor, options: CheckOptions | None = None) -> Task:
    """Store a check's task. Without `options` it is a scheduled one, which starts at once.

    A check that a person asked for waits for a free slot if it pulls.
    """
    scheduled, options = options is None, options or CheckOptions()
    task_input = ObserveInput(
        monitor.agent.project_id,
        monitor.agent_id,
        monitor.id,
        scheduled,
        options.max_traces or monitor.max_traces,
        options.catch_up_days,
    )
    task = Task(
        kind=OBSERVE.kind,
        workflow_version=OBSERVE.version,
        queue=OBSERVE.queue,
        auto_resume=options.auto_resume or monitor.auto_resume,
        input=to_json(task_input, ObserveInput),
    )
    pulls = monitor.connection_id is not None
    session.add(MonitorCheck(monitor_id=monitor.id, task=task, scheduled=scheduled, pulls=pulls))
    if scheduled or not pulls:
        publish_after_commit(session, task)
    session.flush()
    record_event(session, task.id, TaskState.QUEUED, "It was submitted.")
    return task


def admit_checks(session: Session) -> None:
    """Start as many waiting and due checks as the short queue's workers have room for."""
    now = clock.now()
    is_busy = exists().where(MonitorCheck.monitor_id == Monitor.id, ~MonitorCheck.settled)
    due = select(Monitor).where(Monitor.next_check_at <= now, ~is_busy)
    if not session.scalar(select(due.exists() | exists().where(~MonitorCheck.settled))):
        return
    if not hold_if_free(session, Lock.ADMISSION):
        return
    workers = sum(pulse.role == Queue.SHORT for pulse in recent_pulses(session))
    going = unsettled_checks(session, MonitorCheck.task.has(Task.state.in_(GOING)))
    for pulls in (False, True):
        tasks = [check.task for check in going if check.pulls == pulls]
        held = [task for task in tasks if task.published_at is None]
        room = max(max(workers, 1) - (len(tasks) - len(held)), 0)
        for task in held[:room]:
            publish_after_commit(session, task)
        if room <= len(held):
            continue
        alike = due.where(Monitor.connection_id.is_not(None) == pulls)
        first = alike.order_by(Monitor.next_check_at).limit(room - len(held))
        for monitor in session.scalars(first.with_for_update(skip_locked=True, key_share=True)):
            # Checks that were missed become one.
            monitor.next_check_at = now + monitor.interval
            start_check(session, monitor)
