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
PULSE_LIFETIME = timedelta(seconds=10)


def pulse(role: str) -> None:
    """Record that this process is alive. `role` is a queue's name, or BEAT."""
    row = insert(Pulse).values(
        role=role, host=socket.gethostname(), pid=os.getpid(), seen_at=func.now()
    )
    with transaction() as session:
        session.execute(
            row.on_conflict_do_update(constraint="pk_pulses", set_={"seen_at": func.now()})
        )


def recent_pulses(session: Session) -> list[Pulse]:
    """Return the pulses of the processes that count as alive."""
    return list(session.scalars(select(Pulse).where(Pulse.seen_at > func.now() - PULSE_LIFETIME)))


def delete_old_pulses(session: Session) -> int:
    """Delete the pulses of dead processes, and return how many there were."""
    silent = delete(Pulse).where(Pulse.seen_at < func.now() - PULSE_LIFETIME)
    return session.connection().execute(silent).rowcount
