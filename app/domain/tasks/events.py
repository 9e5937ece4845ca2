"""A task's history."""

import logging
from uuid import UUID

from sqlalchemy import insert
from sqlalchemy.orm import Session

from app.core.text import storable
from app.domain.tasks.models import Event, TaskState

log = logging.getLogger(__name__)

_RECORD = insert(Event).inline()


def record_event(session: Session, task_id: UUID, state: TaskState, message: str) -> None:
    event = {"task_id": task_id, "state": state, "message": storable(message)}
    session.connection().execute(_RECORD, event)
    # Not the message: it may quote an agent's output or a person's answer.
    log.info("The task is %s", state, extra={"task_id": str(task_id)})
