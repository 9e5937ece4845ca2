"""Charges a task for the model requests that a program makes while it runs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from app.domain.tasks.budget import Budget, BudgetSpent, Funds, Reservation
from app.domain.tasks.lease import LeaseLost
from app.domain.tasks.models import CallKind


@dataclass(eq=False)
class Meter:
    """The requests of one call, or of one command outside any call. Any thread may use it."""

    budget: Budget
    # Guards the budget, and is notified whenever money is freed.
    ledger: threading.Condition
    write_spend: Callable[[], None]
    # None outside a call, and once the call has ended.
    call: Reservation | None
    kind: CallKind = CallKind.AGENT
    requests: int = 0
    tokens: int | None = None
    cost_usd: float | None = None

    def reserve(self, choose: Callable[[Funds], float | None], likely_usd: float) -> Reservation:
        """Set aside what `choose` asks for. While it gives None, wait for other requests to end."""
        with self.ledger:
            while (usd := choose(funds := self.budget.funds(self.call))) is None:
                if not funds.may_grow:
                    raise self.spent()
                self.ledger.wait()
            self.requests += 1
            return self.budget.reserve_request(self.call, self.kind, usd, likely_usd)

    def pay(
        self, request: Reservation, tokens: int | None, cost_usd: float | None, held_usd: float
    ) -> None:
        """Charge a request. `held_usd` counts toward the limit where the cost is unknown."""
        with self.ledger:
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
            self.ledger.notify_all()
            # The database already holds what the call set aside, which spares most writes.
            if unused < 0 or not self.call:
                with suppress(LeaseLost):
                    self.write_spend()

    def spent(self) -> BudgetSpent:
        return self.budget.cost_spent()
