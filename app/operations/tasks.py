"""Following and steering tasks."""

from typing import Any
from uuid import UUID

from app.domain.tasks import lifecycle
from app.domain.tasks.models import Event, Task, TaskState
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.tasks import AnswerSchema, EventPageSchema, TaskPageSchema, TaskQuerySchema, TaskSchema


@operation("GET /api/tasks", request=TaskQuerySchema, reply=TaskPageSchema)
def list_tasks(context: Context, state: str | None, **paging: Any) -> Page[Task]:
    """List tasks, newest first."""
    conditions = [Task.state == TaskState(state)] if state else []
    return page(context.session, Task, *conditions, newest_first=True, **paging)


@operation("GET /api/tasks/{task_id}", reply=TaskSchema)
def get_task(context: Context, task_id: UUID) -> Task:
    """Show a task's state, progress, spend and result."""
    return Task.get(context.session, task_id)


@operation("GET /api/tasks/{task_id}/events", request=PageQuerySchema, reply=EventPageSchema)
def list_task_events(context: Context, task_id: UUID, **paging: Any) -> Page[Event]:
    """List each change of a task's state, and its cause."""
    task = Task.get(context.session, task_id)
    return page(context.session, Event, Event.task_id == task.id, **paging)


@operation("POST /api/tasks/{task_id}/pause", reply=TaskSchema)
def pause_task(context: Context, task_id: UUID) -> Task:
    """Pause a task, and free its worker.

    A call that is in flight stays charged, and is made again after a resume.
    """
    return lifecycle.pause(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/resume", reply=TaskSchema)
def resume_task(context: Context, task_id: UUID) -> Task:
    """Resume a paused or interrupted task.

    It repeats no finished step or recorded call, and gets no new budget.
    """
    return lifecycle.resume(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/answer", request=AnswerSchema, reply=TaskSchema)
def answer_task(context: Context, task_id: UUID, answer: str) -> Task:
    """Answer a task's question, so that it goes on."""
    return lifecycle.answer(context.session, task_id, context.caller.name, answer)


@operation("POST /api/tasks/{task_id}/cancel", reply=TaskSchema)
def cancel_task(context: Context, task_id: UUID) -> Task:
    """Cancel a task, and end its subprocesses."""
    return lifecycle.cancel(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/discard", reply=TaskSchema)
def discard_task(context: Context, task_id: UUID) -> Task:
    """Give up a task that is waiting for a person. It ends as cancelled, and its records stay."""
    return lifecycle.discard(context.session, task_id, context.caller.name)
