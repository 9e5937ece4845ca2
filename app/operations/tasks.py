"""Following and steering tasks."""

from typing import Any
from uuid import UUID

from app.domain.tasks import lifecycle
from app.domain.tasks.models import Task, TaskState
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.tasks import TaskPageSchema, TaskQuerySchema, TaskSchema


@operation("GET /api/tasks", request=TaskQuerySchema, reply=TaskPageSchema)
def list_tasks(context: Context, state: str | None, **paging: Any) -> Page[Task]:
    """List tasks, newest first."""
    conditions = [Task.state == TaskState(state)] if state else []
    return page(context.session, Task, *conditions, newest_first=True, **paging)


@operation("GET /api/tasks/{task_id}", reply=TaskSchema)
def get_task(context: Context, task_id: UUID) -> Task:
    """Show a task's state, progress, spend and result."""
    return Task.get(context.session, task_id)


@operation("POST /api/tasks/{task_id}/resume", reply=TaskSchema)
def resume_task(context: Context, task_id: UUID) -> Task:
    """Resume an interrupted task.

    It repeats no finished step or recorded call, and gets no new budget.
    """
    return lifecycle.resume(context.session, task_id)


@operation("POST /api/tasks/{task_id}/cancel", reply=TaskSchema)
def cancel_task(context: Context, task_id: UUID) -> Task:
    """Cancel a task, and end its subprocesses."""
    return lifecycle.cancel(context.session, task_id)
