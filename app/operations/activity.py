"""What was tried for an agent."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from app.domain.agents import Agent
from app.domain.changes import Attempt, Undecided
from app.domain.improvements import Improvement
from app.domain.tasks import GOING, Task, TaskEvent
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.history import ActivityPageSchema, ActivityQuerySchema


@operation(
    "GET /api/agents/{agent_id}/activity", request=ActivityQuerySchema, reply=ActivityPageSchema
)
def list_activity(
    context: Context, agent_id: UUID, kind: str | None, **paging: Any
) -> Page[Extended]:
    """List an agent's tasks, newest first, each with every attempt and why it ended.

    Attempts that failed, were refused or lost are among them. A task's own list of attempts has
    their patches.
    """
    session = context.session
    conditions = [Task.agent_id == str(Agent.get(session, agent_id).id)]
    conditions += [Task.kind == kind] if kind else []
    tasks = page(session, Task, *conditions, newest_first=True, **paging)
    ids = [task.id for task in tasks.items]
    attempts = _attempts_by_task(session, {task.id: task for task in tasks.items})
    events = select(TaskEvent.task_id, TaskEvent.message).where(TaskEvent.task_id.in_(ids))
    last_event = dict(session.execute(events.order_by(TaskEvent.position)).all())
    return tasks.shown_as(
        lambda task: Extended(
            task,
            goal=task.input.get("goal"),
            ending=_ending(task, last_event.get(task.id)),
            attempts=attempts[task.id],
        )
    )


def shown_attempt(attempt: Attempt, task: Task, **more: Any) -> Extended:
    """Return an attempt for a reply. One that its task may yet decide says so."""
    is_pending = task.finished_at is None and attempt.reason in list(Undecided)
    return Extended(attempt, is_pending=is_pending, **more)


def _attempts_by_task(session: Session, tasks: dict[UUID, Task]) -> dict[UUID, list[Extended]]:
    rows = session.execute(
        select(Attempt, Improvement.id, Improvement.verified, Improvement.reason)
        .outerjoin(Improvement, Improvement.attempt_id == Attempt.id)
        .where(Attempt.task_id.in_(tasks))
        .order_by(Attempt.number)
        .options(defer(Attempt.patch))
    )
    by_task = defaultdict(list)
    for attempt, improvement_id, verified, verdict in rows:
        more = {"improvement_id": improvement_id, "verified": verified, "verdict": verdict}
        by_task[attempt.task_id].append(shown_attempt(attempt, tasks[attempt.task_id], **more))
    return by_task


def _ending(task: Task, last_event: str | None) -> str | None:
    if task.state in GOING:
        return None
    asked = task.question.text if task.question else None
    return (task.result or {}).get("reason") or asked or task.error or last_event
