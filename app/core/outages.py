"""Rides out a database that is briefly away, as during a restart."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError, OperationalError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

T = TypeVar("T")

_PATIENCE_SECONDS = 60


def is_outage(error: BaseException) -> bool:
    lost = isinstance(error, DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, OperationalError)


def patiently(work: Callable[[], T]) -> T:
    """Run database work, and repeat it for up to a minute while the database is away.

    The work must be safe to repeat, since a commit can succeed and its reply be lost.
    """
    return Retrying(
        retry=retry_if_exception(is_outage),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        wait=wait_fixed(0.25),
        reraise=True,
    )(work)
