"""Following and steering tasks."""

from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.agents import Agent
from app.domain.drafting import without_credentials
from app.domain.projects import Project
from app.domain.tasks import (
    ROUTINE,
    WORKFLOWS,
    Task,
    TaskEvent,
    TaskState,
    answer_task as give_answer,
    cancel_task as cancel,
    discard_task as discard,
    open_question,
    pause_task as pause,
    resume_task as resume,
)
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.tasks import (
    AnswerSchema,
    EventPageSchema,
    SubjectSchema,
    TaskPageSchema,
    TaskQuerySchema,
    TaskSchema,
)


@operation("GET /api/tasks", request=TaskQuerySchema, reply=TaskPageSchema)
def list_tasks(
    context: Context, state: str | None, kind: str | None, routine: bool | None, **paging: Any
) -> Page[Extended]:
    """List tasks, newest first, each with the agent or project that it is about."""
    conditions = [Task.state == TaskState(state)] if state else []
    conditions += [Task.kind == kind] if kind else []
    if routine is not None:
        kinds = [name for name, each in WORKFLOWS.items() if (each in ROUTINE) == routine]
        conditions.append(Task.kind.in_(kinds))
    tasks = page(context.session, Task, *conditions, newest_first=True, **paging)
    subjects = _subjects(context.session, tasks.items)
    return tasks.shown_as(lambda task: Extended(task, subject=subjects[task.id]))


@operation("GET /api/tasks/{task_id}", reply=TaskSchema)
def get_task(context: Context, task_id: UUID) -> Task:
    """Show a task's state, progress, spend and result."""
    return Task.get(context.session, task_id)


@operation("GET /api/tasks/{task_id}/subject", reply=SubjectSchema)
def get_task_subject(context: Context, task_id: UUID) -> Json:
    """Show what a task is about: its agent, project and goal, and the records that it serves."""
    return _subjects(context.session, [Task.get(context.session, task_id)])[task_id]


@operation("GET /api/tasks/{task_id}/events", request=PageQuerySchema, reply=EventPageSchema)
def list_task_events(context: Context, task_id: UUID, **paging: Any) -> Page[TaskEvent]:
    """List each change of a task's state with its cause, and what the task announced."""
    task = Task.get(context.session, task_id)
    return page(context.session, TaskEvent, TaskEvent.task_id == task.id, **paging)


@operation("POST /api/tasks/{task_id}/pause", reply=TaskSchema)
def pause_task(context: Context, task_id: UUID) -> Task:
    """Pause a task, and free its worker.

    A call that is in flight stays charged, and is made again after a resume.
    """
    return pause(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/resume", reply=TaskSchema)
def resume_task(context: Context, task_id: UUID) -> Task:
    """Resume a paused or interrupted task.

    It repeats no finished step or recorded call, and gets no new budget.
    """
    return resume(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/answer", request=AnswerSchema, reply=TaskSchema)
def answer_task(context: Context, task_id: UUID, answer: str) -> Task:
    """Answer a task's question, so that it goes on.

    Where it asks for variables, `NAME=value` or the text of a .env file stores encrypted secrets
    of the project, and grants them to the agent.
    """
    question = open_question(context.session, task_id)
    task = Task.get(context.session, task_id)
    text = without_credentials(context.session, task, question, answer)
    return give_answer(context.session, task_id, context.caller.name, text)


@operation("POST /api/tasks/{task_id}/cancel", reply=TaskSchema)
def cancel_task(context: Context, task_id: UUID) -> Task:
    """Cancel a task, and end its subprocesses."""
    return cancel(context.session, task_id, context.caller.name)


@operation("POST /api/tasks/{task_id}/discard", reply=TaskSchema)
def discard_task(context: Context, task_id: UUID) -> Task:
    """Give up a task that is waiting for a person. It ends as cancelled, and its records stay."""
    return discard(context.session, task_id, context.caller.name)


def _subjects(session: Session, tasks: list[Task]) -> dict[UUID, Json]:
    """By task. The rest of a task's input stays inside, since it can hold a sealed key."""
    shown = SubjectSchema().fields
    subjects = {task.id: {name: task.input.get(name) for name in shown} for task in tasks}
    for what, table in (("agent", Agent), ("project", Project)):
        ids = {subject[f"{what}_id"] for subject in subjects.values()} - {None}
        rows = session.execute(select(table.id, table.name).where(table.id.in_(ids)))
        names: dict[str | None, str] = {str(row.id): row.name for row in rows}
        for subject in subjects.values():
            subject[f"{what}_name"] = names.get(subject[f"{what}_id"])
    return subjects
