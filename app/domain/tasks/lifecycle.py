"""What a person can do to a task."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.errors import Conflict
from app.domain.tasks.budget import Limits
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.publishing import enqueue
from app.domain.tasks.workflows import Workflow


def submit(
    session: Session, workflow: Workflow, task_input: Json, limits: Limits | None = None
) -> Task:
    task = Task(
        kind=workflow.kind,
        workflow_version=workflow.version,
        queue=workflow.queue,
        input=task_input,
        **asdict(limits or Limits()),
    )
    session.add(task)
    enqueue(session, task)
    return task


def resume(session: Session, task_id: UUID) -> Task:
    task = Task.get(session, task_id, lock=True)
    if task.state is not TaskState.INTERRUPTED:
        raise Conflict(f"This task is {task.state}, so it cannot be resumed.")
    task.error = None
    enqueue(session, task)
    return task


def cancel(session: Session, task_id: UUID) -> Task:
    """Its worker notices at the next heartbeat, and ends the task's subprocesses."""
    task = Task.get(session, task_id, lock=True)
    if task.finished_at:
        raise Conflict(f"This task is {task.state}, so it cannot be cancelled.")
    task.state, task.finished_at = TaskState.CANCELLED, clock.now()
    return task
