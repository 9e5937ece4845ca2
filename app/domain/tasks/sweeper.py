"""Repairs what a dead worker or a wiped Redis leaves behind."""

from datetime import timedelta

from sqlalchemy import func, select

from app.core.broker import Queue
from app.core.database import transaction
from app.core.settings import settings
from app.domain.tasks.interruptions import interrupt
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.publishing import publish_after_commit, waiting_messages

_PATIENCE = timedelta(seconds=3)
# While messages wait, the workers are most likely just busy, and duplicates would pile up.
_PATIENCE_WHEN_BUSY = timedelta(minutes=10)
_BATCH = 200


def sweep() -> None:
    interrupt_expired()
    for queue in (Queue.SEARCHES, Queue.SHORT):
        _republish(queue, _PATIENCE_WHEN_BUSY if waiting_messages(queue) else _PATIENCE)


def interrupt_expired() -> None:
    lease = timedelta(seconds=settings().lease_seconds)
    expired = select(Task).where(
        Task.state == TaskState.RUNNING,
        Task.lease_expires_at < func.now(),
        # No worker could renew its lease while Postgres was down, so give them all one more.
        func.pg_postmaster_start_time() < func.now() - lease,
    )
    with transaction() as session:
        for task in session.scalars(expired.with_for_update(skip_locked=True, key_share=True)):
            interrupt(session, task, "Its worker stopped.", resume=task.auto_resume)


def _republish(queue: Queue, patience: timedelta) -> None:
    unclaimed = (
        select(Task)
        .where(Task.state == TaskState.QUEUED, Task.queue == queue)
        .where(Task.published_at < func.now() - patience)
        .order_by(Task.position)
        .limit(_BATCH)
    )
    with transaction() as session:
        for task in session.scalars(unclaimed.with_for_update(skip_locked=True, key_share=True)):
            publish_after_commit(session, task)
