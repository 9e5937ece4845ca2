"""Limits on calls, time and spend. They are checked before a call, and outlast a resume."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from app.core.database import Json
from app.domain.tasks.models import CallKind, Task

# Later calls may be slower than the mean so far.
_TIME_MARGIN = 1.5
_ROUNDING = 1e-12
DEFAULT_COST_LIMIT_USD = 10.0
_PAID_KINDS = (CallKind.AGENT, CallKind.BRAIN, CallKind.JUDGE)


class BudgetSpent(Exception):
    """Its text names the limit, such as "the limit of 500 calls"."""


@dataclass(frozen=True)
class Limits:
    max_calls: int | None = None
    max_seconds: float | None = None
    max_cost_usd: float | None = None


@dataclass
class Spend:
    tokens: int | None = None
    cost_usd: float | None = None
    unpriced_calls: int = 0

    def add(self, tokens: int | None, cost_usd: float | None) -> None:
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        if cost_usd is None:
            self.unpriced_calls += 1
        else:
            self.cost_usd = (self.cost_usd or 0) + cost_usd


@dataclass(eq=False)
class Reservation:
    """Money that is set aside for a call, or for one request that a program makes within a call."""

    kind: CallKind
    usd: float
    # Whether that is the most that it can cost, and no guess.
    is_bound: bool
    # What stays set aside if the worker dies first, where that is less than `usd`.
    likely_usd: float | None = None
    # The part of a request's `usd` that it took over from its call.
    borrowed_usd: float = 0


@dataclass(frozen=True)
class Funds:
    """What a request may set aside."""

    left: float
    # The part of it that leaves room for the other cases that run at once.
    share: float
    # Whether a request in flight will soon give back what it did not need.
    may_grow: bool


class Budget:
    """Not safe across threads by itself: TaskRun changes it under a lock."""

    def __init__(self, task: Task) -> None:
        self.limits = Limits(task.max_calls, task.max_seconds, task.max_cost_usd)
        self.cost_limit_is_default = bool(task.cost_limit_is_default)
        self.calls = task.calls
        self.brain_calls = task.brain_calls
        self.judge_calls = task.judge_calls or 0
        self.cost_usd = task.cost_usd
        self.tokens = task.tokens
        self.spend = {kind: Spend(**(task.spend or {}).get(kind, {})) for kind in _PAID_KINDS}
        # How many agent calls run at once, for the forecast of time.
        self.concurrency = 1
        self._started = time.monotonic() - task.seconds
        # Stays reserved for calls whose cost was never learned, as those in flight at a crash.
        self._lost_usd = task.reserved_usd or 0.0
        self._in_flight: list[Reservation] = []
        self._held_back = self._judgements_held_back = 0
        self._finished: Counter[CallKind] = Counter()
        self._case_seconds = 0.0
        self._dearest = dict.fromkeys(CallKind, 0.0)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        """What may be used now, beside the time that is held back."""
        if self.limits.max_seconds is None:
            return float("inf")
        return self.limits.max_seconds - self.seconds - self._seconds_for(self._held_back)

    @property
    def usd_left(self) -> float:
        """What one more call may cost, beside those in flight and what is held back."""
        if self.limits.max_cost_usd is None:
            return float("inf")
        used = (self.cost_usd or 0) + self._reserved_usd
        used += self._judgements_held_back * self._dearest[CallKind.JUDGE]
        return self.limits.max_cost_usd - used - self._held_back * self.usd_a_case

    @property
    def usd_a_case(self) -> float:
        """The dearest run of the agent so far, with its dearest scoring."""
        return sum(usd for kind, usd in self._dearest.items() if kind is not CallKind.BRAIN)

    @property
    def seconds_a_case(self) -> float:
        """The mean time of a run of the agent so far, with its scoring."""
        return self._case_seconds / max(self._finished[CallKind.AGENT], 1)

    @property
    def out_of_time(self) -> bool:
        return self.limits.max_seconds is not None and self.seconds >= self.limits.max_seconds

    @property
    def columns(self) -> Json:
        """What the task's row keeps of it."""
        return {
            "calls": self.calls,
            "brain_calls": self.brain_calls,
            "judge_calls": self.judge_calls,
            "cost_usd": self.cost_usd,
            "tokens": self.tokens,
            "spend": {kind: asdict(spend) for kind, spend in self.spend.items()},
            "reserved_usd": self._lost_usd
            + sum(it.usd if it.likely_usd is None else it.likely_usd for it in self._in_flight),
        }

    @contextmanager
    def holding_back(self, calls: int, judgements: int = 0) -> Iterator[None]:
        """Keeps enough of every limit for this many agent calls afterwards, and their judging."""
        self._held_back += calls
        self._judgements_held_back += judgements
        try:
            yield
        finally:
            self._held_back -= calls
            self._judgements_held_back -= judgements

    def shortfall(self, calls: int) -> BudgetSpent | None:
        """The limit that so many more agent calls would pass, beside those held back."""
        return self._shortfall(calls, calls * self.usd_a_case)

    def reserve(self, kind: CallKind, most_usd: float | None) -> Reservation | None:
        """Counts a call. None means that it must wait until a call in flight has shown its cost.

        Where nobody knows the most that it can cost, it is taken for the dearest of its kind so
        far. So under a limit on cost, the first of a kind runs alone.
        """
        usd = self._dearest[kind] if most_usd is None else most_usd
        if self.limits.max_cost_usd is not None and self._in_flight:
            is_blind = most_usd is None and not self._finished[kind]
            if is_blind or usd > self.usd_left + _ROUNDING:
                return None
        if limit := self._shortfall(int(kind is CallKind.AGENT), usd):
            raise limit
        self.calls += kind is CallKind.AGENT
        self.brain_calls += kind is CallKind.BRAIN
        self.judge_calls += kind is CallKind.JUDGE
        self._in_flight.append(Reservation(kind, usd, most_usd is not None))
        return self._in_flight[-1]

    def funds(self, call: Reservation | None) -> Funds:
        """Return what a request within this call may set aside. It can draw on the call's own."""
        left = self.usd_left + (call.usd if call in self._in_flight and call else 0) + _ROUNDING
        bound = sum(each.is_bound and each.usd > 0 for each in self._in_flight)
        return Funds(left, left / max(self.concurrency - bound, 1), bound > 0)

    def reserve_request(
        self, call: Reservation | None, kind: CallKind, usd: float, likely_usd: float
    ) -> Reservation:
        """Set aside the most that a request can cost, first out of what its call has set aside."""
        borrowed = min(call.usd, usd) if call in self._in_flight and call else 0
        if call:
            call.usd -= borrowed
        likely_usd = min(max(likely_usd, borrowed), usd)
        self._in_flight.append(Reservation(kind, usd, True, likely_usd, borrowed))
        return self._in_flight[-1]

    def release(self, reservation: Reservation) -> None:
        self._in_flight.remove(reservation)

    def charge(self, kind: CallKind, tokens: int | None, cost_usd: float | None) -> None:
        if kind is not CallKind.PROBE:
            # A scoring command's requests are those of a judge.
            self.spend[CallKind.JUDGE if kind is CallKind.SCORER else kind].add(tokens, cost_usd)
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd

    def hold(self, usd: float) -> None:
        """Count toward the limit an amount that may have been spent, though nobody reported it."""
        self._lost_usd += usd

    def learn(self, kind: CallKind, seconds: float, cost_usd: float | None) -> None:
        """Takes a finished call, from this run or an earlier one, into the forecasts."""
        if kind is CallKind.PROBE:
            return
        self._finished[kind] += 1
        if kind is not CallKind.BRAIN:
            self._case_seconds += seconds
        self._dearest[kind] = max(self._dearest[kind], cost_usd or 0)

    def require_time(self) -> None:
        """At the limit the heartbeat ends all subprocesses, so what they returned means nothing."""
        if self.out_of_time:
            raise self._time_spent()

    def _shortfall(self, calls: int, usd: float) -> BudgetSpent | None:
        calls += self._held_back
        limits = self.limits
        if limits.max_calls is not None and self.calls + calls > limits.max_calls:
            return BudgetSpent(f"the limit of {limits.max_calls} calls")
        if (
            limits.max_seconds is not None
            and self.seconds + self._seconds_for(calls) >= limits.max_seconds
        ):
            return self._time_spent()
        if usd > self.usd_left + _ROUNDING:
            return self.cost_spent()
        return None

    def cost_spent(self) -> BudgetSpent:
        return BudgetSpent(f"the limit of ${self.limits.max_cost_usd:g}")

    def _time_spent(self) -> BudgetSpent:
        return BudgetSpent(f"the limit of {self.limits.max_seconds:g} seconds")

    def _seconds_for(self, calls: int) -> float:
        rounds = -(-calls // self.concurrency)
        return rounds * _TIME_MARGIN * self.seconds_a_case

    @property
    def _reserved_usd(self) -> float:
        return self._lost_usd + sum(reservation.usd for reservation in self._in_flight)
