"""Limits on calls, time and spend. They are checked before a call, and outlast a resume."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from app.domain.tasks.models import CallKind, Task

# Later calls may be slower than the mean so far.
_TIME_MARGIN = 1.5


class BudgetSpent(Exception):
    """Its text names the limit, such as "the limit of 500 calls"."""


@dataclass(frozen=True)
class Limits:
    max_calls: int | None = None
    max_seconds: float | None = None
    max_cost_usd: float | None = None


class Budget:
    def __init__(self, task: Task) -> None:
        self.limits = Limits(task.max_calls, task.max_seconds, task.max_cost_usd)
        self.calls = task.calls
        self.brain_calls = task.brain_calls
        self.cost_usd = task.cost_usd
        self._started = time.monotonic() - task.seconds
        self._held_back = 0
        self._timed_calls = 0
        self._call_seconds = 0.0
        self._dearest_call = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        """What may be used now, beside the time that is held back."""
        if self.limits.max_seconds is None:
            return float("inf")
        return self.limits.max_seconds - self.seconds - self._held_back * self._seconds_a_call

    @property
    def out_of_time(self) -> bool:
        return self.limits.max_seconds is not None and self.seconds >= self.limits.max_seconds

    @contextmanager
    def holding_back(self, calls: int) -> Iterator[None]:
        """Keeps enough of every limit for this many agent calls afterwards."""
        self._held_back += calls
        try:
            yield
        finally:
            self._held_back -= calls

    def shortfall(self, calls: int) -> BudgetSpent | None:
        """The limit that so many more agent calls would pass, beside those held back."""
        calls += self._held_back
        limits = self.limits
        if limits.max_calls is not None and self.calls + calls > limits.max_calls:
            return BudgetSpent(f"the limit of {limits.max_calls} calls")
        if (
            limits.max_seconds is not None
            and self.seconds + calls * self._seconds_a_call >= limits.max_seconds
        ):
            return self._time_spent()
        # A call's price is known only afterwards, so assume the dearest so far.
        cost = (self.cost_usd or 0) + calls * self._dearest_call
        if limits.max_cost_usd is not None and cost > limits.max_cost_usd + 1e-12:
            return BudgetSpent(f"the limit of ${limits.max_cost_usd:g}")
        return None

    def charge(self, kind: CallKind) -> None:
        if limit := self.shortfall(1 if kind is CallKind.AGENT else 0):
            raise limit
        if kind is CallKind.AGENT:
            self.calls += 1
        else:
            self.brain_calls += 1

    def require_time(self) -> None:
        """At the limit the heartbeat ends all subprocesses, so what they returned means nothing."""
        if self.out_of_time:
            raise self._time_spent()

    def learn(self, kind: CallKind, seconds: float, cost_usd: float | None) -> None:
        """Takes a finished call, from this run or an earlier one, into the forecasts."""
        if kind is CallKind.AGENT:
            self._timed_calls += 1
            self._call_seconds += seconds
        self._dearest_call = max(self._dearest_call, cost_usd or 0)

    def pay(self, cost_usd: float | None) -> None:
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd

    def _time_spent(self) -> BudgetSpent:
        return BudgetSpent(f"the limit of {self.limits.max_seconds:g} seconds")

    @property
    def _seconds_a_call(self) -> float:
        return _TIME_MARGIN * self._call_seconds / max(self._timed_calls, 1)
