"""Which workers are alive, and whether beat's ticks arrive."""

import os
import socket
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.tasks.models import Pulse

BEAT = "beat"
SILENCE = timedelta(seconds=10)


def pulse(role: str) -> None:
    """`role` is a queue's name, or BEAT."""
    row = insert(Pulse).values(
        role=role, host=socket.gethostname(), pid=os.getpid(), seen_at=func.now()
    )
    with transaction() as session:
        session.execute(
            row.on_conflict_do_update(constraint="pk_pulses", set_={"seen_at": func.now()})
        )


def living(session: Session) -> list[Pulse]:
    return list(session.scalars(select(Pulse).where(Pulse.seen_at > func.now() - SILENCE)))


def forget_the_dead(session: Session) -> int:
    silent = delete(Pulse).where(Pulse.seen_at < func.now() - SILENCE)
    return session.connection().execute(silent).rowcount
