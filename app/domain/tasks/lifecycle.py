"""Submits tasks, changes their state, records their events and publishes them to the workers.

When a running task changes state, its worker can write nothing more. It ends its subprocesses at
its next heartbeat.
"""

import logging
from dataclasses import asdict, replace
from functools import cache
from typing import Any
from uuid import UUID, uuid5

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError
from sqlalchemy import event, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.broker import make_publisher
from app.core.errors import Conflict, InvalidInput
from app.core.settings import settings
from app.core.text import storable
from app.core.typed_json import from_json, to_json
from app.domain.preferences import stored_brain
from app.domain.tasks.budget import DEFAULT_COST_LIMIT_USD, Limits
from app.domain.tasks.models import (
    Action,
    Call,
    Question,
    Step,
    Task,
    TaskEvent,
    TaskState,
    answer_step,
)
from app.domain.tasks.workflows import PAID, Input, Workflow, celery_name
from app.integrations.brains import BrainChoice, or_stored

log = logging.getLogger(__name__)

_MOST_DEATHS_IN_PLACE = 3
_RECORD_EVENT = insert(TaskEvent).inline()
BROKER_ERRORS = (OperationalError, RedisError, OSError)
_UNPUBLISHED = "tasks to publish"


def submit(
    session: Session,
    workflow: Workflow[Input, Any],
    task_input: Input,
    limits: Limits | None = None,
    auto_resume: bool = False,
) -> Task:
    """Store a new task, which is published to the workers when the session commits."""
    stored = to_json(task_input, workflow.input)
    # Taken now, so that a resumed task finds its recorded calls whatever is chosen meanwhile.
    if "brain" in stored:
        asked = stored["brain"] and from_json(stored["brain"], BrainChoice)
        stored["brain"] = to_json(or_stored(asked, stored_brain(session)), BrainChoice | None)
    limits = limits or Limits()
    if is_default := workflow in PAID and limits.max_cost_usd is None:
        limits = replace(limits, max_cost_usd=DEFAULT_COST_LIMIT_USD)
    task = Task(
        kind=workflow.kind,
        workflow_version=workflow.version,
        queue=workflow.queue,
        input=stored,
        auto_resume=auto_resume,
        cost_limit_is_default=is_default,
        **asdict(limits),
    )
    session.add(task)
    return move(session, task, TaskState.QUEUED, "It was submitted.")


def pause_task(session: Session, task_id: UUID, actor: str) -> Task:
    """Pause a queued or running task."""
    task = _locked_for(session, task_id, Action.PAUSE)
    return move(session, task, TaskState.PAUSED, f"{actor} paused it.")


def resume_task(session: Session, task_id: UUID, actor: str) -> Task:
    """Queue a paused or interrupted task again."""
    task = _locked_for(session, task_id, Action.RESUME)
    task.error = None
    return move(session, task, TaskState.QUEUED, f"{actor} resumed it.")


def open_question(session: Session, task_id: UUID) -> Question:
    """Return the question that a task is waiting on, and lock the task."""
    question = _locked_for(session, task_id, Action.ANSWER).question
    assert question
    return question


def answer_task(session: Session, task_id: UUID, actor: str, text: str) -> Task:
    """Store the answer to a task's question, and queue the task again."""
    question, task = open_question(session, task_id), Task.get(session, task_id)
    if question.choices and text not in question.choices:
        raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
    session.add(Step(task_id=task.id, name=answer_step(question.key), result={"answer": text}))
    return move(session, task, TaskState.QUEUED, f"{actor} answered: {text}")


def cancel_task(session: Session, task_id: UUID, actor: str) -> Task:
    """Cancel a task that has not ended."""
    task = _locked_for(session, task_id, Action.CANCEL)
    return move(session, task, TaskState.CANCELLED, f"{actor} cancelled it.")


def discard_task(session: Session, task_id: UUID, actor: str) -> Task:
    """Cancel a task only while it waits for a person, so not if someone has just resumed it."""
    task = _locked_for(session, task_id, Action.DISCARD)
    return move(session, task, TaskState.CANCELLED, f"{actor} discarded it.")


def move(session: Session, task: Task, state: TaskState, why: str) -> Task:
    """Change a task's state, and record why. The caller holds the row's lock."""
    task.state, task.question = state, None
    if state is TaskState.CANCELLED:
        task.finished_at, task.error = clock.now(), None
    if state is TaskState.QUEUED:
        publish_after_commit(session, task)
    session.flush()
    record_event(session, task.id, state, why)
    return task


def _locked_for(session: Session, task_id: UUID, action: Action) -> Task:
    task = Task.get(session, task_id, lock=True)
    if action not in task.actions:
        possible = f" You can: {', '.join(task.actions)}." if task.actions else ""
        raise Conflict(f"Cannot {action} this task: its state is {task.state}.{possible}")
    return task


def interrupt(session: Session, task: Task, cause: str, resume: bool) -> None:
    """Queue a task whose worker was lost, or leave it to a person. The caller locks the row.

    A task that dies three times without recording anything new is never resumed automatically.
    """
    recorded = sum(
        session.scalar(select(func.count()).where(table.task_id == task.id)) or 0
        for table in (Step, Call)
    )
    task.deaths_in_place = task.deaths_in_place + 1 if recorded == task.recorded_at_death else 1
    task.recorded_at_death = recorded
    if task.deaths_in_place >= _MOST_DEATHS_IN_PLACE:
        task.error = (
            f"{cause} That happened {task.deaths_in_place} times at the same point, so the task "
            "may be the cause, as by using up the memory. See the logs, then resume or discard it."
        )
    elif resume:
        move(session, task, TaskState.QUEUED, f"{cause} It was resumed automatically.")
        return
    else:
        task.error = f"{cause} Resume the task to go on from where it was, or discard it."
    move(session, task, TaskState.INTERRUPTED, task.error)


def record_event(session: Session, task_id: UUID, state: TaskState, message: str) -> None:
    """Add an entry to a task's history."""
    event = {"task_id": task_id, "state": state, "message": storable(message)}
    session.connection().execute(_RECORD_EVENT, event)
    # Not the message: it may quote an agent's output or a person's answer.
    log.info("The task is %s", state, extra={"task_id": str(task_id)})


def record_announcement(session: Session, task_id: UUID, key: str, text: str) -> None:
    """Store the text, unless the task has already announced something under this key."""
    event = {
        "id": uuid5(task_id, key),
        "task_id": task_id,
        "state": TaskState.RUNNING,
        "message": storable(text),
    }
    session.connection().execute(_RECORD_EVENT.on_conflict_do_nothing(), event)


def publish_after_commit(session: Session, task: Task) -> None:
    """Send a task's id to the workers once the session commits, so that they can see its row.

    If the message is lost, `sweep` sends another.
    """
    task.published_at = func.now()
    if _UNPUBLISHED not in session.info:
        session.info[_UNPUBLISHED] = []
        event.listen(session, "after_commit", _publish_all)
    session.info[_UNPUBLISHED].append(task)


def _publish_all(session: Session) -> None:
    for task in session.info[_UNPUBLISHED]:
        if not publish(task.id, task.kind, task.queue):
            return


def publish(task_id: UUID, kind: str, queue: str) -> bool:
    """Send the id of a task, or of a batch, to a queue. Return whether Redis took it."""
    try:
        _celery().send_task(celery_name(kind), args=[str(task_id)], queue=queue)
    except BROKER_ERRORS as error:
        log.warning(
            "Redis failed, so the sweeper will publish: %s", error, extra={"task_id": str(task_id)}
        )
        return False
    return True


def waiting_messages(queue: str) -> int:
    """Return how many messages wait in a queue in Redis."""
    with _celery().pool.acquire(block=True) as connection:
        return int(connection.default_channel.client.llen(queue))


@cache
def _celery() -> Celery:
    return make_publisher(settings().redis_url)
