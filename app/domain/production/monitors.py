"""Adding, changing, pausing and removing monitors."""

from dataclasses import dataclass
from types import EllipsisType
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, InvalidInput
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.connections import Connection
from app.domain.production.checks import CheckOptions, start_check, unsettled_checks
from app.domain.production.measurements import active_measurements, retire_measurement
from app.domain.production.models import Attention, Monitor, MonitorCheck
from app.domain.production.series import lock_series
from app.domain.tasks import Action, Task, TaskState, cancel_task, resume_task
from app.integrations.brains import BrainChoice


@dataclass(frozen=True)
class MonitorSettings:
    """The settings to give a monitor. One that is `...` stays as it is."""

    environment: str | EllipsisType = ...
    connection_id: UUID | EllipsisType | None = ...
    interval_minutes: float | EllipsisType = ...
    max_traces: int | EllipsisType = ...
    catch_up_days: float | EllipsisType = ...
    auto_resume: bool | EllipsisType = ...
    diagnose: bool | EllipsisType = ...
    scoring_usd: float | EllipsisType = ...
    scoring_traces: int | EllipsisType = ...
    brain: BrainChoice | EllipsisType | None = ...


def add_monitor(session: Session, agent: Agent, enabled: bool, given: MonitorSettings) -> Monitor:
    """Add a monitor. Raises InvalidInput if the agent has no confirmed selector."""
    if problem := selector_problem(agent):
        raise InvalidInput(problem)
    monitor = Monitor(agent=agent, enabled=enabled, next_check_at=clock.now() if enabled else None)
    _set(session, monitor, given)
    session.add(monitor)
    session.flush()
    return monitor


def change_monitor(session: Session, monitor: Monitor, actor: str, given: MonitorSettings) -> None:
    """Change a monitor's settings. Unless it is paused or stopped, a check is due at once."""
    monitor.require_present()
    if given.environment not in (..., monitor.environment):
        monitor.silent_since = None
    _set(session, monitor, given)
    if monitor.next_check_at:
        monitor.next_check_at = clock.now()
    if given.max_traces is not ...:
        # If that is still too low, the backlog raises a new alert.
        monitor.needed_max_traces = None
    if given.auto_resume is not ...:
        for check in unsettled_checks(session, MonitorCheck.monitor_id == monitor.id):
            task = Task.get(session, check.task_id, lock=True)
            task.auto_resume = monitor.auto_resume
            if monitor.auto_resume and task.state is TaskState.INTERRUPTED:
                resume_task(session, task.id, actor)


def pause_monitor(session: Session, monitor: Monitor, actor: str) -> None:
    """Pause a monitor, and cancel its scheduled check. What that has pulled stays."""
    monitor.enabled, monitor.next_check_at, monitor.silent_since = False, None, None
    for check in unsettled_checks(
        session, MonitorCheck.monitor_id == monitor.id, MonitorCheck.scheduled.is_(True)
    ):
        if Action.PAUSE in Task.get(session, check.task_id, lock=True).actions:
            cancel_task(session, check.task_id, actor)


def enable_monitor(monitor: Monitor) -> None:
    """Clear a monitor's problem, and make a check due at once."""
    monitor.require_present()
    if problem := selector_problem(monitor.agent):
        raise InvalidInput(problem)
    monitor.enabled, monitor.next_check_at = True, clock.now()
    monitor.attention, monitor.problem, monitor.failures = None, None, 0


def analyze_now(session: Session, monitor: Monitor, options: CheckOptions) -> Task:
    """Start a check at a person's request. Raises Conflict while an earlier check blocks."""
    monitor.require_present()
    if problem := selector_problem(monitor.agent):
        raise InvalidInput(problem)
    if task := blocking_task(session, monitor):
        resume = NextStep.RESUME_TASK.link("Resume or discard that first", task_id=task.id)
        raise Conflict(f"Its last check is {task.state}. {resume}.")
    return start_check(session, monitor, options)


def blocking_task(session: Session, monitor: Monitor) -> Task | None:
    """Return the check that waits to be resumed or discarded, if there is one."""
    tasks = (
        check.task for check in unsettled_checks(session, MonitorCheck.monitor_id == monitor.id)
    )
    return next((task for task in tasks if Action.RESUME in task.actions), None)


def selector_problem(agent: Agent) -> str | None:
    """Return why an agent cannot be monitored, or None if it can."""
    if agent.excluded:
        include = NextStep.INCLUDE_AGENT.link("Include it", agent_id=agent.id)
        return f"{agent.name} is excluded. {include}."
    if agent.selector and agent.selector_confirmed:
        return None
    return (
        f"{agent.name} has no confirmed selector, so it is not known which traces are its own. "
        f"{NextStep.SET_SELECTOR.link('Give it one', agent_id=agent.id)}."
    )


def retry_with_new_credentials(session: Session, connection_id: UUID) -> None:
    """Make a check due for the monitors that a connection's old credentials had stopped."""
    stopped = update(Monitor).filter_by(
        connection_id=connection_id, attention=Attention.CREDENTIALS, enabled=True
    )
    session.execute(stopped.values(next_check_at=clock.now()))


def require_unmonitored(session: Session, connection: Connection) -> None:
    """Raise Conflict if a monitor pulls through the connection."""
    if monitor := session.scalar(select(Monitor).filter_by(connection_id=connection.id).limit(1)):
        change = NextStep.CHANGE_MONITOR.link(
            "Change that first", monitor_id=monitor.id, field="connection_id", option="stored"
        )
        raise Conflict(f"The monitor of {monitor.title} pulls through {connection.name}. {change}.")


def _set(session: Session, monitor: Monitor, given: MonitorSettings) -> None:
    if isinstance(given.connection_id, UUID):
        connection = session.get(Connection, given.connection_id)
        if not connection or connection.project_id != monitor.agent.project_id:
            raise ValidationError({"connection_id": ["The project has no such connection."]})
    for name, value in vars(given).items():
        if value is not ...:
            setattr(monitor, name, value)


def remove_monitor(session: Session, monitor_id: UUID, actor: str) -> Monitor:
    """Cancel a monitor's checks, retire its measurements, and drop its connection and brain.

    Its observations stay, since alerts and lessons link to them.
    """
    # A check locks its task before its series, so this must too.
    for check in unsettled_checks(session, MonitorCheck.monitor_id == monitor_id):
        if Action.CANCEL in Task.get(session, check.task_id, lock=True).actions:
            cancel_task(session, check.task_id, actor)
    lock_series(session, monitor_id)
    monitor = Monitor.get(session, monitor_id, lock=True)
    for measurement in active_measurements(session, monitor.id):
        retire_measurement(session, measurement, "Its monitor was removed.")
    monitor.removed_at = monitor.removed_at or clock.now()
    monitor.enabled, monitor.next_check_at, monitor.silent_since = False, None, None
    monitor.attention, monitor.problem, monitor.needed_max_traces = None, None, None
    monitor.connection_id, monitor.brain = None, None
    return monitor
