"""Which workers are alive, and whether beat's ticks arrive."""

import os
import socket
from datetime import timedelta
from functools import cache
from importlib.metadata import version

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.broker import CASES_QUEUE_PREFIX
from app.core.database import transaction
from app.core.encryption import keyed_digest
from app.domain.tasks.models import Pulse

BEAT = "beat"
PULSE_LIFETIME = timedelta(seconds=10)


def pulse(role: str) -> None:
    """Record that this process is alive. `role` is a queue's name, or BEAT."""
    state = {"seen_at": func.now(), "version": _version(), "secret_key_digest": _key_digest()}
    row = insert(Pulse).values(role=role, host=socket.gethostname(), pid=os.getpid(), **state)
    with transaction() as session:
        session.execute(row.on_conflict_do_update(constraint="pk_pulses", set_=state))


def recent_pulses(session: Session) -> list[Pulse]:
    """Return the pulses of the processes that count as alive."""
    return list(session.scalars(select(Pulse).where(Pulse.seen_at > func.now() - PULSE_LIFETIME)))


def case_queues() -> set[str]:
    """Return the queue of each live worker of cases that can share this worker's tasks."""
    with transaction() as session:
        workers = [it for it in recent_pulses(session) if it.role.startswith(CASES_QUEUE_PREFIX)]
    return {it.role for it in workers if not why_incompatible(it)}


def why_incompatible(other: Pulse) -> str | None:
    """Return what keeps this process from sharing a task with another one, if anything does."""
    if other.version != _version():
        return (
            f"The service runs Ratchet {other.version}, and this is {_version()}. Install the "
            "same version here."
        )
    if other.secret_key_digest != _key_digest():
        return "RATCHET_SECRET_KEY is not the service's. Set the same key here."
    return None


def delete_old_pulses(session: Session) -> int:
    """Delete the pulses of dead processes, and return how many there were."""
    silent = delete(Pulse).where(Pulse.seen_at < func.now() - PULSE_LIFETIME)
    return session.connection().execute(silent).rowcount


@cache
def _version() -> str:
    return version("agent-ratchet")


def _key_digest() -> str:
    return keyed_digest("pulse")
