"""How long to wait before a provider is asked again."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

ATTEMPTS = 5
# A longer wait would only hold a worker. The pull stops, and a later one goes on.
LONGEST_WAIT_SECONDS = 120
# Rate limits are counted by the minute, so four waits must outlast one.
_FIRST_WAIT_WHEN_LIMITED = 5.0
_FIRST_WAIT = 0.5


@dataclass(frozen=True)
class Patience:
    """The time that a caller has. Its `wait` may raise, to end the work."""

    seconds_left: Callable[[], float]
    wait: Callable[[float], None] = time.sleep

    @classmethod
    def of(cls, seconds: float) -> Self:
        deadline = time.monotonic() + seconds
        return cls(lambda: deadline - time.monotonic())

    def allows(self, seconds: float) -> bool:
        return seconds <= LONGEST_WAIT_SECONDS and seconds < self.seconds_left()


def delay(attempt: int, asked: float | None, is_limited: bool) -> float:
    """Never less than was asked. Jitter keeps pulls that share a limit from returning together."""
    first = _FIRST_WAIT_WHEN_LIMITED if is_limited else _FIRST_WAIT
    least = first * 2.0 ** (attempt - 1) if asked is None else asked
    return least + random.uniform(0, min(least / 4, 10))
