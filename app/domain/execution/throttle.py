"""Backs off from a rate limit: all calls wait together, and then fewer run at once."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PAUSES = (0, 0.5, 1, 3)
# Further tries while a provider is down and names no time to wait. All take over a minute.
_OUTAGE_PAUSES = (10, 20, 40)
_LONGEST_PAUSE = 60
_SUCCESSES_A_STEP = 10
TRIES, OUTAGE_TRIES = len(_PAUSES), len(_OUTAGE_PAUSES)


def retry_pause(tries_made: int, retry_after: float | None) -> float:
    """With jitter, so that calls which were refused together do not return together."""
    asked = min(retry_after or 0, _LONGEST_PAUSE)
    return max((*_PAUSES, *_OUTAGE_PAUSES)[tries_made], asked) * random.uniform(1, 1.2)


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
