"""Backs off from a rate limit: all calls wait together, and then fewer run at once."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.core.retries import Backoff

# The last three are for a provider that is down and names no time to wait.
_BACKOFF = Backoff((0.5, 1, 3, 10, 20, 40), longest_requested=60)
TRIES, OUTAGE_TRIES = 4, 3
_SUCCESSES_A_STEP = 10


def retry_pause(tries_made: int, retry_after: float | None) -> float:
    """Return the seconds to wait before the next try of an agent's or a judge's call."""
    return _BACKOFF.seconds(tries_made, retry_after)


class Throttle:
    """Halves the calls at once at a refusal, and adds one back after every few successes."""

    def __init__(self, most: int, pause: Callable[[float], None]) -> None:
        self._most = self._allowed = most
        self._pause = pause
        self._running = self._successes = 0
        self._closed_until = 0.0
        self._has_given_up = False
        self._change = threading.Condition()

    @property
    def waits_out_outages(self) -> bool:
        """False from when a case has waited in vain, until the next call that succeeds."""
        return not self._has_given_up

    def give_up(self) -> None:
        self._has_given_up = True

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._change:
            self._change.wait_for(lambda: self._running < self._allowed)
            self._running += 1
        try:
            while (seconds := self._closed_until - time.monotonic()) > 0:
                self._pause(seconds)
            yield
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()

    def refused(self, seconds: float) -> None:
        with self._change:
            now = time.monotonic()
            # Calls that were refused in one burst count once.
            if now >= self._closed_until:
                self._allowed = max(self._allowed // 2, 1)
            self._successes = 0
            self._closed_until = max(self._closed_until, now + seconds)

    def succeeded(self) -> None:
        with self._change:
            self._successes += 1
            self._has_given_up = False
            if self._successes % _SUCCESSES_A_STEP == 0:
                self._allowed = min(self._allowed + 1, self._most)
