"""The right to work on a task. At most one worker has it, and every write proves that it does."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, update
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.settings import settings
from app.domain.tasks.models import Task, TaskState


class LeaseLost(Exception):
    """The task was cancelled, or given up for dead. Its worker must stop and write nothing."""


@dataclass(frozen=True)
class Lease:
    task_id: UUID
    token: int

    def fence(self, session: Session, **changes: Any) -> None:
        """Renews the lease and changes the task's row, or raises so that nothing commits."""
        held = session.execute(
            update(Task)
            .where(Task.id == self.task_id, Task.token == self.token)
            .where(Task.state == TaskState.RUNNING)
            .values(lease_expires_at=_expiry(), **changes)
            .returning(Task.id)
            .execution_options(synchronize_session=False)
        ).first()
        if held is None:
            raise LeaseLost

    def write(self, **changes: Any) -> None:
        with transaction() as session:
            self.fence(session, **changes)


def claim(task_id: UUID) -> Task | None:
    """None when the task is not waiting for a worker, as with a duplicate message."""
    with transaction() as session:
        return session.scalar(
            update(Task)
            .where(Task.id == task_id, Task.state == TaskState.QUEUED)
            .values(
                state=TaskState.RUNNING,
                token=Task.token + 1,
                worker=f"{socket.gethostname()}:{os.getpid()}",
                lease_expires_at=_expiry(),
            )
            .returning(Task)
        )


def _expiry() -> ColumnElement[Any]:
    return func.clock_timestamp() + timedelta(seconds=settings().lease_seconds)
