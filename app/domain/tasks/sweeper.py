"""Repairs what a dead worker or a wiped Redis leaves behind."""

from datetime import timedelta

from sqlalchemy import func, select

from app.core.broker import Queue
from app.core.database import transaction
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.publishing import enqueue, waiting_messages

_PATIENCE = timedelta(seconds=3)
_BATCH = 200


def sweep() -> None:
    interrupt_expired()
    for queue in Queue:
        # While messages wait, the workers are merely busy, and duplicates would pile up.
        if not waiting_messages(queue):
            _republish(queue)


def interrupt_expired() -> None:
    expired = select(Task).where(
        Task.state == TaskState.RUNNING, Task.lease_expires_at < func.now()
    )
    with transaction() as session:
        for task in session.scalars(expired.with_for_update(skip_locked=True, key_share=True)):
            task.state = TaskState.INTERRUPTED
            task.error = "Its worker stopped. Resume the task to go on from where it was."


def _republish(queue: Queue) -> None:
    unclaimed = (
        select(Task)
        .where(Task.state == TaskState.QUEUED, Task.queue == queue)
        .where(Task.published_at < func.now() - _PATIENCE)
        .order_by(Task.position)
        .limit(_BATCH)
    )
    with transaction() as session:
        for task in session.scalars(unclaimed.with_for_update(skip_locked=True, key_share=True)):
            enqueue(session, task)
