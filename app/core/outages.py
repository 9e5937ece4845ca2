"""Tells the database's faults apart, and rides out one that is briefly away, as in a restart."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError, OperationalError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from app.core.next_steps import NextStep

T = TypeVar("T")

REFUSED_WRITE_ADVICE = (
    "Its disk is probably full. Make room there. "
    f"{NextStep.READ_DATABASE_LOG.link('Its log')} has the exact cause."
)
_PATIENCE_SECONDS = 60
# A full disk, an error of the file system, and the read-only mode of a hosted server that is full.
_REFUSALS = ("53100", "58", "25006")


def is_refused_write(error: BaseException) -> bool:
    """Tell whether the database answers, but cannot store anything."""
    state = getattr(error.orig, "sqlstate", None) if isinstance(error, DBAPIError) else None
    return bool(state and state.startswith(_REFUSALS))


def is_outage(error: BaseException) -> bool:
    """Return whether an error means that the database cannot be reached."""
    lost = isinstance(error, DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, OperationalError)


def retry_on_outage(work: Callable[[], T]) -> T:
    """Run database work, and repeat it for up to a minute while the database is away.

    The work must be safe to repeat, since a commit can succeed and its reply be lost.
    """
    return Retrying(
        retry=retry_if_exception(is_outage),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        wait=wait_fixed(0.25),
        reraise=True,
    )(work)
