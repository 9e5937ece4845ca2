"""Rides out a database that is briefly away, as during a restart."""

import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError, OperationalError

T = TypeVar("T")

_PATIENCE_SECONDS = 60


def is_outage(error: BaseException) -> bool:
    lost = isinstance(error, DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, OperationalError)


def patiently(work: Callable[[], T]) -> T:
    """The work must be safe to repeat, since a commit can succeed and its reply be lost."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return work()
        except DBAPIError as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.25)
