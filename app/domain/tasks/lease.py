"""The right to work on a task. At most one worker has it, and every write proves that it does."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Interval, bindparam, func, update
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.outages import retry_on_outage
from app.core.settings import settings
from app.domain.tasks.events import record_event
from app.domain.tasks.models import Task, TaskState

# Built once, since these run for every step and call.
_EXTEND = (
    update(Task)
    .where(Task.id == bindparam("task_id"))
    .values(lease_expires_at=func.clock_timestamp() + bindparam("length", type_=Interval))
)
_FENCE = _EXTEND.where(Task.state == TaskState.RUNNING, Task.token == bindparam("held_token"))
_CLAIM = (
    _EXTEND.where(Task.state == TaskState.QUEUED)
    .values(state=TaskState.RUNNING, token=Task.token + 1)
    .returning(*Task.__table__.columns)
)


class LeaseLost(Exception):
    """The task was paused, cancelled or given up for dead. Its worker must write nothing more."""


@dataclass(frozen=True)
class Lease:
    task_id: UUID
    token: int

    def fence(self, session: Session, **changes: Any) -> None:
        """Renews the lease and changes the task's row, or raises so that nothing commits."""
        held = {"task_id": self.task_id, "held_token": self.token, "length": _length()}
        if not session.connection().execute(_FENCE, {**held, **changes}).rowcount:
            raise LeaseLost

    def write(self, **changes: Any) -> None:
        def commit() -> None:
            with transaction() as session:
                self.fence(session, **changes)

        retry_on_outage(commit)


def claim(task_id: UUID) -> Task | None:
    """None when the task is not waiting for a worker, as with a duplicate message."""
    worker = f"{socket.gethostname()}:{os.getpid()}"
    with transaction() as session:
        claimed = {"task_id": task_id, "length": _length(), "worker": worker}
        row = session.connection().execute(_CLAIM, claimed).mappings().first()
        if row is None:
            return None
        record_event(session, task_id, TaskState.RUNNING, f"The worker {worker} took it.")
    return Task(**row)


def _length() -> timedelta:
    return timedelta(seconds=settings().lease_seconds)
