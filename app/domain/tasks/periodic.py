"""What each tick does: it starts scheduled tasks, and recovers tasks that were lost."""

from datetime import timedelta

from sqlalchemy import exists, func, select
from sqlalchemy.orm import aliased

from app.core import clock
from app.core.broker import OVERFLOW_QUEUE, Queue
from app.core.database import transaction
from app.core.settings import settings
from app.core.typed_json import from_json
from app.domain.tasks.lifecycle import (
    interrupt,
    publish,
    publish_after_commit,
    submit,
    waiting_messages,
)
from app.domain.tasks.models import Schedule, Task, TaskState
from app.domain.tasks.workflows import URGENT, WORKFLOWS

_REPUBLISH_AFTER = timedelta(seconds=3)
# While messages wait, the workers are most likely just busy, and duplicates would pile up.
_REPUBLISH_AFTER_WHEN_BUSY = timedelta(minutes=10)
_OVERFLOW_AFTER = timedelta(seconds=1)
_BATCH = 200


def start_due_schedules() -> None:
    """Start a task for each schedule that is due.

    Missed runs become one, and an unfinished run holds back the next. Schedules are locked rows, so
    a second beat starts nothing twice.
    """
    now = clock.now()
    due = select(Schedule).where(Schedule.next_run_at <= now, Schedule.kind.in_(WORKFLOWS))
    with transaction() as session:
        for schedule in session.scalars(due.with_for_update(skip_locked=True)):
            if schedule.last_task_id and not Task.get(session, schedule.last_task_id).finished_at:
                continue
            workflow = WORKFLOWS[schedule.kind]
            task_input = from_json(schedule.input, workflow.input)
            task = submit(session, workflow, task_input, auto_resume=schedule.auto_resume)
            period = timedelta(seconds=schedule.every_seconds)
            schedule.next_run_at += period * ((now - schedule.next_run_at) // period + 1)
            schedule.last_task_id = task.id


def sweep() -> None:
    """Interrupt the tasks of dead workers, and publish again those that Redis has lost."""
    interrupt_expired()
    _overflow()
    for queue in (Queue.SEARCHES, Queue.SHORT):
        _republish(
            queue, _REPUBLISH_AFTER_WHEN_BUSY if waiting_messages(queue) else _REPUBLISH_AFTER
        )


def interrupt_expired() -> None:
    """Interrupt each running task whose lease has expired."""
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


def _overflow() -> None:
    """Offer the urgent tasks that no worker of searches has taken to the overflow's worker too."""
    other = aliased(Task)
    waiting = select(Task.id, Task.kind).where(
        Task.state == TaskState.QUEUED,
        Task.kind.in_(workflow.kind for workflow in URGENT),
        Task.published_at < func.now() - _OVERFLOW_AFTER,
        exists().where(other.state == TaskState.RUNNING, other.queue == Queue.SEARCHES),
    )
    with transaction() as session:
        tasks = session.execute(waiting.order_by(Task.position).limit(_BATCH)).all()
    if tasks and not waiting_messages(OVERFLOW_QUEUE):
        for task_id, kind in tasks:
            publish(task_id, kind, OVERFLOW_QUEUE)


def _republish(queue: Queue, after: timedelta) -> None:
    unclaimed = (
        select(Task)
        .where(Task.state == TaskState.QUEUED, Task.queue == queue)
        .where(Task.published_at < func.now() - after)
        .order_by(Task.position)
        .limit(_BATCH)
    )
    with transaction() as session:
        for task in session.scalars(unclaimed.with_for_update(skip_locked=True, key_share=True)):
            publish_after_commit(session, task)
