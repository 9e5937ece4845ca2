"""Postgres's advisory locks. Each is held until its transaction ends."""

from enum import IntEnum, unique

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.orm import Session


@unique
class Lock(IntEnum):
    """The advisory locks that cover the whole install."""

    MIGRATION = 0x52415443
    FIRST_PROJECT = 0x7261_7463_6865_7431
    NAMING = 0x7261_7463_6865_7432
    ESCALATION = 0x7261_7463_6865_7433
    CYCLE = 0x7261_7463_6865_7434
    ADMISSION = 7_001_007


def hold(session: Session | Connection, lock: Lock | str) -> None:
    """Wait for a lock. A text names the lock of one subject, such as one agent's memory."""
    session.execute(select(func.pg_advisory_xact_lock(_key(lock))))


def hold_if_free(session: Session, lock: Lock) -> bool:
    """Take a lock without waiting, and return whether that worked."""
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock(_key(lock)))))


def _key(lock: Lock | str) -> int | ColumnElement[int]:
    return lock.value if isinstance(lock, Lock) else func.hashtextextended(lock, 0)
