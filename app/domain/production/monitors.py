"""What a person can do with a monitor."""

from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent
from app.domain.connections import Connection
from app.domain.production.checks import start_check, unsettled
from app.domain.production.models import Attention, Monitor, MonitorCheck
from app.domain.tasks import Action, Task, TaskState, lifecycle
from app.integrations.brains import sealed_brain


def add_monitor(session: Session, agent: Agent, enabled: bool, **given: Any) -> Monitor:
    if problem := selector_problem(agent):
        raise InvalidInput(problem)
    monitor = Monitor(agent=agent, enabled=enabled, next_check_at=clock.now() if enabled else None)
    _set(session, monitor, given)
    session.add(monitor)
    session.flush()
    return monitor


def change_monitor(session: Session, monitor: Monitor, actor: str, **given: Any) -> None:
    require_present(monitor)
    if given.get("environment", monitor.environment) != monitor.environment:
        monitor.silent_since = None
    _set(session, monitor, given)
    if monitor.next_check_at:
        monitor.next_check_at = clock.now()
    if "max_traces" in given:
        # If that is still too low, the backlog is news again.
        monitor.needed_max_traces = None
    if "auto_resume" in given:
        for check in unsettled(session, MonitorCheck.monitor_id == monitor.id):
            task = Task.get(session, check.task_id, lock=True)
            task.auto_resume = monitor.auto_resume
            if monitor.auto_resume and task.state is TaskState.INTERRUPTED:
                lifecycle.resume(session, task.id, actor)


def pause(session: Session, monitor: Monitor, actor: str) -> None:
    """A scheduled check that is under way ends too. What it has fetched stays."""
    monitor.enabled, monitor.next_check_at, monitor.silent_since = False, None, None
    for check in unsettled(
        session, MonitorCheck.monitor_id == monitor.id, MonitorCheck.scheduled.is_(True)
    ):
        if Action.PAUSE in Task.get(session, check.task_id, lock=True).actions:
            lifecycle.cancel(session, check.task_id, actor)


def enable(monitor: Monitor) -> None:
    require_present(monitor)
    if problem := selector_problem(monitor.agent):
        raise InvalidInput(problem)
    monitor.enabled, monitor.next_check_at = True, clock.now()
    monitor.attention, monitor.problem, monitor.failures = None, None, 0


def analyze_now(session: Session, monitor: Monitor, limits: Json) -> Task:
    require_present(monitor)
    if problem := selector_problem(monitor.agent):
        raise InvalidInput(problem)
    if task := blocking_task(session, monitor):
        raise Conflict(
            f"Its last check is {task.state}. Resume or discard that first: "
            f"`ratchet tasks resume {task.id}`."
        )
    return start_check(session, monitor, limits)


def require_present(monitor: Monitor) -> None:
    """Refuses work on a monitor that was removed."""
    if monitor.removed_at:
        raise Conflict("That monitor was removed. `ratchet monitors add` starts another.")


def blocking_task(session: Session, monitor: Monitor) -> Task | None:
    tasks = (check.task for check in unsettled(session, MonitorCheck.monitor_id == monitor.id))
    return next((task for task in tasks if Action.RESUME in task.actions), None)


def selector_problem(agent: Agent) -> str | None:
    if agent.excluded:
        return f"{agent.name} is excluded. Include it with `ratchet agents include`."
    if agent.selector and agent.selector_confirmed:
        return None
    return (
        f"{agent.name} has no confirmed selector, so it is not known which traces are its own. "
        "Give it one with `ratchet agents edit AGENT --service NAME`."
    )


def retry_with_new_credentials(session: Session, connection_id: UUID) -> None:
    stopped = update(Monitor).filter_by(
        connection_id=connection_id, attention=Attention.CREDENTIALS, enabled=True
    )
    session.execute(stopped.values(next_check_at=clock.now()))


def require_unmonitored(session: Session, connection: Connection) -> None:
    if monitor := session.scalar(select(Monitor).filter_by(connection_id=connection.id).limit(1)):
        raise Conflict(
            f"The monitor of {monitor.title} pulls through {connection.name}. Change that first: "
            f"`ratchet monitors change {monitor.id} --stored`."
        )


def _set(session: Session, monitor: Monitor, given: Json) -> None:
    if connection_id := given.get("connection_id"):
        connection = session.get(Connection, connection_id)
        if not connection or connection.project_id != monitor.agent.project_id:
            raise ValidationError({"connection_id": ["The project has no such connection."]})
    for name, value in given.items():
        setattr(monitor, name, sealed_brain(value) if name == "brain" and value else value)
