"""A task's limits on calls, time and cost, and what it has spent of them."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from app.domain.tasks.models import BatchSpend, CallKind, Spend, Task

_Amount = TypeVar("_Amount", int, float)

# Later calls may be slower than the mean so far.
_TIME_MARGIN = 1.5
_ROUNDING = 1e-12
DEFAULT_COST_LIMIT_USD = 10.0
_PAID_KINDS = (CallKind.AGENT, CallKind.BRAIN, CallKind.JUDGE)


class BudgetSpent(Exception):
    """A limit was reached. The text names it, such as "the limit of 500 calls"."""


@dataclass(frozen=True)
class Limits:
    """The most that a task may spend. None is no limit."""

    max_calls: int | None = None
    max_seconds: float | None = None
    max_cost_usd: float | None = None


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
    """The money that a request may reserve."""

    left: float
    # The part of it that leaves room for the other cases that run at once.
    share: float
    # Whether a request in flight will soon give back what it did not need.
    may_grow: bool


class Budget:
    """What a task has spent and reserved, checked against its limits before each call.

    It is not thread-safe: `TaskRun` and `Meter` change it under a lock.
    """

    def __init__(self, task: Task) -> None:
        self.limits = Limits(task.max_calls, task.max_seconds, task.max_cost_usd)
        self.cost_limit_is_default = bool(task.cost_limit_is_default)
        self.calls = task.calls
        self.brain_calls = task.brain_calls
        self.judge_calls = task.judge_calls or 0
        self.cost_usd = task.cost_usd
        self.tokens = task.tokens
        self.spend = {kind: Spend() for kind in _PAID_KINDS}
        self.spend |= {kind: replace(spend) for kind, spend in (task.spend or {}).items()}
        # How many agent calls run at once now, and how many are likely to later.
        self.concurrency = self.expected_concurrency = 1
        self._started = time.monotonic() - task.seconds
        # Stays reserved for calls whose cost was never learned, as those in flight at a crash.
        self._lost_usd = task.reserved_usd or 0.0
        self._in_flight: list[Reservation] = []
        self._held_back = self._judgements_held_back = 0
        self._finished: Counter[CallKind] = Counter()
        self._case_seconds = 0.0
        self._highest_cost = dict.fromkeys(CallKind, 0.0)

    @property
    def seconds(self) -> float:
        """The task's active time, including its earlier runs."""
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        """The time that may be used now, without what is held back."""
        if self.limits.max_seconds is None:
            return float("inf")
        return self.limits.max_seconds - self.seconds - self._seconds_for(self._held_back)

    @property
    def usd_left(self) -> float:
        """The most that one more call may cost, beside those in flight or held back."""
        if self.limits.max_cost_usd is None:
            return float("inf")
        used = (self.cost_usd or 0) + self._reserved_usd
        used += self._judgements_held_back * self._highest_cost[CallKind.JUDGE]
        return self.limits.max_cost_usd - used - self._held_back * self.usd_a_case

    @property
    def usd_a_case(self) -> float:
        """The highest cost of an agent's run so far, plus the highest cost of a scoring."""
        return sum(usd for kind, usd in self._highest_cost.items() if kind is not CallKind.BRAIN)

    @property
    def seconds_a_case(self) -> float:
        """The mean time of a run of the agent so far, with its scoring."""
        return self._case_seconds / max(self._finished[CallKind.AGENT], 1)

    @property
    def out_of_time(self) -> bool:
        """Whether the limit on time has been reached."""
        return self.limits.max_seconds is not None and self.seconds >= self.limits.max_seconds

    @property
    def columns(self) -> dict[str, object]:
        """The values to write to the task's row."""
        return {
            "calls": self.calls,
            "brain_calls": self.brain_calls,
            "judge_calls": self.judge_calls,
            "cost_usd": self.cost_usd,
            "tokens": self.tokens,
            "spend": self.spend,
            "reserved_usd": self._lost_usd
            + sum(it.usd if it.likely_usd is None else it.likely_usd for it in self._in_flight),
        }

    @contextmanager
    def holding_back(self, calls: int, judgements: int = 0) -> Iterator[None]:
        """Keep enough of every limit for this many later agent calls, and their judging."""
        self._held_back += calls
        self._judgements_held_back += judgements
        try:
            yield
        finally:
            self._held_back -= calls
            self._judgements_held_back -= judgements

    def shortfall(self, calls: int) -> BudgetSpent | None:
        """Return the limit that this many more agent calls would exceed, if any."""
        return self._shortfall(calls, calls * self.usd_a_case)

    def reserve(self, kind: CallKind, most_usd: float | None) -> Reservation | None:
        """Count a call and reserve its cost, or return None if it must wait for one in flight.

        Without `most_usd`, the highest cost of its kind so far is reserved. So under a limit on
        cost, the first call of a kind runs alone.
        """
        usd = self._highest_cost[kind] if most_usd is None else most_usd
        if self.limits.max_cost_usd is not None and self._in_flight:
            is_unknown = most_usd is None and not self._finished[kind]
            if is_unknown or usd > self.usd_left + _ROUNDING:
                return None
        if limit := self._shortfall(int(kind is CallKind.AGENT), usd):
            raise limit
        self.calls += kind is CallKind.AGENT
        self.brain_calls += kind is CallKind.BRAIN
        self.judge_calls += kind is CallKind.JUDGE
        self._in_flight.append(Reservation(kind, usd, most_usd is not None))
        return self._in_flight[-1]

    def reserve_within(
        self, call: Reservation | None, kind: CallKind, most_usd: float | None
    ) -> Reservation | None:
        """Do as `reserve` does for a call inside another, whose own reservation it can draw on.

        It waits only for requests with a known bound, and so never for the call around it.
        """
        usd, funds = most_usd or 0, self.funds(call)
        if usd > funds.left:
            if funds.may_grow:
                return None
            raise self.cost_spent()
        self.require_time()
        self.brain_calls += kind is CallKind.BRAIN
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
        """Free the money of a reservation."""
        self._in_flight.remove(reservation)

    def charge(self, kind: CallKind, tokens: int | None, cost_usd: float | None) -> None:
        """Add a call's tokens and cost to the totals."""
        if kind is not CallKind.PROBE:
            # A scoring command's requests are those of a judge.
            payee = CallKind.JUDGE if kind is CallKind.SCORER else kind
            self.spend.setdefault(payee, Spend()).add(tokens, cost_usd)
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd

    def add(self, spent: BatchSpend, counted: BatchSpend) -> None:
        """Add what another worker has spent, beyond the part that is already counted."""
        self.brain_calls += spent.brain_calls - counted.brain_calls
        self.judge_calls += spent.judge_calls - counted.judge_calls
        self._lost_usd = max(self._lost_usd + spent.reserved_usd - counted.reserved_usd, 0)
        self.tokens = _grown(self.tokens, spent.tokens, counted.tokens)
        self.cost_usd = _grown(self.cost_usd, spent.cost_usd, counted.cost_usd)
        for kind, now in spent.spend.items():
            own, before = self.spend.setdefault(kind, Spend()), counted.spend.get(kind, Spend())
            own.tokens = _grown(own.tokens, now.tokens, before.tokens)
            own.cost_usd = _grown(own.cost_usd, now.cost_usd, before.cost_usd)
            own.unpriced_calls += now.unpriced_calls - before.unpriced_calls

    def hold(self, usd: float) -> None:
        """Count toward the limit an amount that may have been spent, though nobody reported it."""
        self._lost_usd += usd

    def learn(self, kind: CallKind, seconds: float, cost_usd: float | None) -> None:
        """Add a finished call, from this run or an earlier one, to the forecasts."""
        # A simulator's calls are part of the time and cost of the agent's call around them.
        if kind in (CallKind.PROBE, CallKind.SIMULATOR):
            return
        self._finished[kind] += 1
        if kind is not CallKind.BRAIN:
            self._case_seconds += seconds
        self._highest_cost[kind] = max(self._highest_cost[kind], cost_usd or 0)

    def require_time(self) -> None:
        """Raise BudgetSpent at the limit on time.

        At that limit the heartbeat ends all subprocesses, so their results must not be used.
        """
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
        """Return the error for the limit on cost."""
        return BudgetSpent(f"the limit of ${self.limits.max_cost_usd:g}")

    def _time_spent(self) -> BudgetSpent:
        return BudgetSpent(f"the limit of {self.limits.max_seconds:g} seconds")

    def _seconds_for(self, calls: int) -> float:
        rounds = -(-calls // self.concurrency)
        return rounds * _TIME_MARGIN * self.seconds_a_case

    @property
    def _reserved_usd(self) -> float:
        return self._lost_usd + sum(reservation.usd for reservation in self._in_flight)


def _grown(total: _Amount | None, now: _Amount | None, before: _Amount | None) -> _Amount | None:
    """Return a total with the growth of another. It stays unknown while both are."""
    return total if now is None else (total or 0) + (now - (before or 0))


@dataclass(eq=False)
class Meter:
    """Charges a task for a program's model requests, within one call or outside any.

    Any thread may use it.
    """

    budget: Budget
    # Guards the budget, and is notified whenever money is freed.
    lock: threading.Condition
    write_spend: Callable[[], None]
    # None outside a call, and once the call has ended.
    call: Reservation | None
    kind: CallKind = CallKind.AGENT
    requests: int = 0
    tokens: int | None = None
    cost_usd: float | None = None
    # What the calls within this one cost. They are charged under their own kinds.
    inner_usd: float = 0

    def reserve(self, choose: Callable[[Funds], float | None], likely_usd: float) -> Reservation:
        """Set aside what `choose` asks for. While it gives None, wait for other requests to end."""
        with self.lock:
            while (usd := choose(funds := self.budget.funds(self.call))) is None:
                if not funds.may_grow:
                    raise self.spent()
                self.lock.wait()
            self.requests += 1
            return self.budget.reserve_request(self.call, self.kind, usd, likely_usd)

    def pay(
        self, request: Reservation, tokens: int | None, cost_usd: float | None, held_usd: float
    ) -> None:
        """Charge a request. `held_usd` counts toward the limit where the cost is unknown."""
        with self.lock:
            self.budget.release(request)
            self.budget.hold(held_usd)
            # A refused request is free, and says nothing of whether the model has a price.
            if tokens is not None or cost_usd != 0:
                self.budget.charge(self.kind, tokens, cost_usd)
                self.tokens = self.tokens if tokens is None else (self.tokens or 0) + tokens
                self.cost_usd = (
                    self.cost_usd if cost_usd is None else (self.cost_usd or 0) + cost_usd
                )
            unused = request.borrowed_usd - (cost_usd or 0) - held_usd
            if self.call:
                self.call.usd += max(unused, 0)
            self.lock.notify_all()
            # The database already holds what the call set aside, which spares most writes.
            if unused < 0 or not self.call:
                self.write_spend()

    def spent(self) -> BudgetSpent:
        """Return the error for the limit on cost."""
        return self.budget.cost_spent()
