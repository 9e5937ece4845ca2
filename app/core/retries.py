"""The one retry policy, and the one reader of `Retry-After`.

Each caller states its waits as a `Backoff`, whether it sleeps or schedules the next try.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Self

from app.core import clock

# The longest that a task waits for a server. A longer wait would only hold a worker.
LONGEST_WAIT_SECONDS = 120
_DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Backoff:
    """How long to wait before trying something again."""

    # The seconds after the first failure, the second, and so on. The last one repeats.
    waits: Sequence[float]
    # Up to this share of the usual wait is added, so that callers do not all return together.
    jitter: float = 0.2
    # A server's request for a longer wait is cut to this.
    longest_requested: float = _DAY_SECONDS
    # Whether a server may also ask for less than the usual wait.
    server_may_shorten: bool = False

    @classmethod
    def exponential(cls, first: float, longest: float, growth: float = 2) -> Self:
        """Return a backoff whose waits grow from `first` until they reach `longest`."""
        waits = [first]
        while waits[-1] < longest:
            waits.append(min(waits[-1] * growth, longest))
        return cls(waits)

    def seconds(self, failures: int, requested: float | None = None) -> float:
        """Return the wait after so many failures in a row, given what the server requested."""
        usual = self.waits[min(failures, len(self.waits)) - 1] if failures else 0
        wait = usual
        if requested is not None:
            shortest = 0 if self.server_may_shorten else usual
            wait = max(shortest, min(requested, self.longest_requested))
        return wait + random.uniform(0, self.jitter * usual)


def requested_wait(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a response asks its client to wait, or None if it does not say."""
    # OpenAI and Anthropic add a more exact header of their own.
    if milliseconds := retry_after(headers.get("retry-after-ms"), 1000 * _DAY_SECONDS):
        return milliseconds / 1000
    return retry_after(headers.get("retry-after"))


def retry_after(header: str | None, most: float = _DAY_SECONDS) -> float | None:
    """Return the wait that a `Retry-After` value gives, as a number or a date, up to `most`."""
    try:
        seconds = float(header or "")
    except ValueError:
        try:
            moment = parsedate_to_datetime(header or "")
        except (ValueError, OverflowError):
            return None
        seconds = max(
            (moment.replace(tzinfo=moment.tzinfo or UTC) - clock.now()).total_seconds(), 0
        )
    return min(seconds, most) if seconds >= 0 else None
