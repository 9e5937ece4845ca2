"""A task's history."""

import logging
from uuid import UUID, uuid5

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.text import storable
from app.domain.tasks.models import TaskEvent, TaskState

log = logging.getLogger(__name__)

_RECORD = insert(TaskEvent).inline()


def record_event(session: Session, task_id: UUID, state: TaskState, message: str) -> None:
    event = {"task_id": task_id, "state": state, "message": storable(message)}
    session.connection().execute(_RECORD, event)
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
    session.connection().execute(_RECORD.on_conflict_do_nothing(), event)
