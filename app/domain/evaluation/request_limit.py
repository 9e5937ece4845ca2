"""Keeps a judge, a simulated user or a scoring command from getting more at once than it bears."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.domain.evaluation.concurrency import MODEST_AT_ONCE, MOST_AT_ONCE

# The queue may have doubled by the time that a slow request ends.
_QUICK_SHARE_OF_TIMEOUT = 0.25


class RequestLimit:
    """How many requests may be made at once. Any thread may use it.

    The number of cases at once suits the agent's model. A slower server would queue so many
    requests until they time out, so the limit rises with quick ones and falls with slow ones.
    """

    def __init__(self, timeout: float) -> None:
        self._quick_seconds = timeout * _QUICK_SHARE_OF_TIMEOUT
        self._allowed, self._running = MODEST_AT_ONCE, 0
        self._change = threading.Condition()

    @contextmanager
    def permit(self) -> Iterator[None]:
        """Wait until a request may be made, and count it until the block ends."""
        with self._change:
            self._change.wait_for(lambda: self._running < self._allowed)
            self._running += 1
        try:
            yield
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Learn from the time of a request. A quick error, such as a refusal, shows no room."""
        started, step = time.monotonic(), 0
        try:
            yield
            step = 1
        finally:
            is_slow = time.monotonic() - started > self._quick_seconds
            with self._change:
                # Room that was never used has not been tested.
                step = -1 if is_slow else step * (2 * self._running > self._allowed)
                self._allowed = min(max(self._allowed + step, 1), MOST_AT_ONCE)
