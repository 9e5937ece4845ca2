"""Runs an agent on one case as a recorded call, and backs off when its provider refuses."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from app.config import Holding
from app.core.database import transaction
from app.core.retries import Backoff
from app.core.text import digest
from app.domain.datasets import Case
from app.domain.evaluation.simulated_user import SimulatedUser
from app.domain.execution import (
    Ending,
    Environment,
    RolloutRow,
    Runner,
    RunnerPool,
    Version,
    new_row,
)
from app.domain.tasks import CallKind, Paid, TaskRun, allow_unseen_spend

# The last three are for a provider that is down and names no time to wait.
_BACKOFF = Backoff((0.5, 1, 3, 10, 20, 40), longest_requested=60)
TRIES, OUTAGE_TRIES = 4, 3
_SUCCESSES_A_STEP = 10
# The keys that decide what an agent answers. Another scorer can reuse its recorded answers.
_RUNNER_KEYS = ("run", "callable", "prompts", "setup", "copy", "env", "model", "timeout")
_SIMULATOR_KEYS = ("user_model", "user_prompt", "max_turns")
_HOLDING_KEYS = ("holding", "write_tools", "live_tools", "read_tools")
_UNSEEN = (
    "The agent answered, but Ratchet saw no request to a model, and the agent reported no "
    "cost_usd. It may call its model in a way that the gateway cannot see."
)


def retry_pause(tries_made: int, retry_after: float | None) -> float:
    """Return the seconds to wait before the next try of an agent's or a judge's call."""
    return _BACKOFF.seconds(tries_made, retry_after)


class Throttle:
    """Backs off from a rate limit.

    All calls wait together, and then half as many run at once. One is added back after every few
    successes.
    """

    def __init__(self, most: int, pause: Callable[[float], None]) -> None:
        self._most = self._allowed = most
        self._pause = pause
        self._running = self._successes = 0
        self._closed_until = 0.0
        self._has_given_up = False
        self._change = threading.Condition()

    @property
    def waits_out_outages(self) -> bool:
        """Whether to wait long: not after a case has waited in vain, until a call succeeds."""
        return not self._has_given_up

    def give_up(self) -> None:
        """Note that a case has waited in vain."""
        self._has_given_up = True

    @contextmanager
    def permit(self) -> Iterator[None]:
        """Wait until a call may start, and count it while it runs."""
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
        """Note a refused call, and hold all calls back for so long."""
        with self._change:
            now = time.monotonic()
            # Calls that were refused in one burst count once.
            if now >= self._closed_until:
                self._allowed = max(self._allowed // 2, 1)
            self._successes = 0
            self._closed_until = max(self._closed_until, now + seconds)

    def succeeded(self) -> None:
        """Note a call that was not refused."""
        with self._change:
            self._successes += 1
            self._has_given_up = False
            if self._successes % _SUCCESSES_A_STEP == 0:
                self._allowed = min(self._allowed + 1, self._most)


@dataclass(frozen=True)
class _StoredRollout:
    """What the record of an agent's call holds. The rollout itself has a table of its own."""

    rollout_id: UUID


@dataclass(frozen=True)
class CaseRun:
    """One run of one case by one version of the agent."""

    version: Version
    case: Case
    # Which of the case's independent runs.
    run: int = 0


class CaseRunner:
    """Runs cases as recorded calls, and runs them again after an outage."""

    def __init__(self, task: TaskRun, environment: Environment, concurrency: int) -> None:
        self._task, self._environment = task, environment
        self.runners = RunnerPool(environment)
        self._throttle = Throttle(concurrency, task.pause)
        keys = [getattr(environment.config, key) for key in _RUNNER_KEYS]
        if environment.config.user_model:
            keys += [getattr(environment.config, key) for key in _SIMULATOR_KEYS]
        keys += ["replay"] if environment.config.replay else []
        if environment.config.holding is not Holding.NONE:
            keys += [getattr(environment.config, key) for key in _HOLDING_KEYS]
        self._setting = digest([keys, environment.files, environment.agent.memory_digest])
        # A provider may fail on one input for good, which is worth waiting for only once.
        self._waited_for: set[UUID] = set()

    def has_run(self, case_run: CaseRun, second_try: bool = False) -> bool:
        """Return whether the task has recorded this run."""
        return self._task.has_call(CallKind.AGENT, self._request(case_run), TRIES * second_try)

    def run(self, case_run: CaseRun, second_try: bool = False) -> RolloutRow:
        """Run the case unless that is recorded, and return the stored rollout of the last try."""
        has_been_killed, request = second_try, self._request(case_run)
        first_extra = 2 * TRIES + OUTAGE_TRIES * second_try
        attempts = [
            *range(TRIES * second_try, TRIES * (second_try + 1)),
            *range(first_extra, first_extra + OUTAGE_TRIES),
        ]
        for tries_made, attempt in enumerate(attempts, 1):
            is_new = not self._task.has_call(CallKind.AGENT, request, attempt)
            row = self._attempt(case_run, attempt, tries_made)
            # A kill may have come from outside, as at a shutdown. A second is the agent's fault.
            if row.ending is not Ending.RETRYABLE and (
                row.ending is not Ending.KILLED or has_been_killed
            ):
                break
            has_been_killed |= row.ending is Ending.KILLED
            if tries_made == len(attempts):
                self._waited_for.add(case_run.case.id)
                if is_new:
                    self._throttle.give_up()
            elif not (
                self._task.has_call(CallKind.AGENT, request, attempts[tries_made])
                or tries_made < TRIES
                or (is_new and self._waits_longer(case_run, row))
            ):
                break
        self._require_seen_spend(row)
        return row

    def _waits_longer(self, case_run: CaseRun, row: RolloutRow) -> bool:
        is_first_wait = case_run.case.id not in self._waited_for
        return row.is_outage and is_first_wait and self._throttle.waits_out_outages

    def _require_seen_spend(self, row: RolloutRow) -> None:
        spend = self._task.budget.spend[CallKind.AGENT]
        is_blind = not row.requests and row.cost_usd is None and spend.cost_usd is None
        if row.ending is Ending.ANSWERED and is_blind:
            allow_unseen_spend(self._task, "unseen spend", _UNSEEN)

    def _request(self, case_run: CaseRun) -> list[Any]:
        version = case_run.version
        return [
            self._setting,
            version.revision,
            version.prompt,
            str(case_run.case.id),
            case_run.run,
        ]

    def _attempt(self, case_run: CaseRun, attempt: int, tries_made: int) -> RolloutRow:
        request, made = self._request(case_run), list[RolloutRow]()
        recorded = self._task.recorded_call(CallKind.AGENT, request, attempt, _StoredRollout)
        if recorded is None:
            with self._throttle.permit(), self.runners.runner(case_run.version) as runner:
                pay = partial(self._pay, runner, case_run, made)
                most_usd = runner.most_usd(case_run.case)
                recorded = self._task.call(
                    CallKind.AGENT, request, attempt, pay, most_usd, _StoredRollout
                )
                for row in made:
                    self._pace(case_run, row, tries_made)
        if made:
            return made[0]
        with transaction() as session:
            return RolloutRow.get(session, recorded.rollout_id)

    def _pace(self, case_run: CaseRun, row: RolloutRow, tries_made: int) -> None:
        if row.ending is not Ending.RETRYABLE:
            self._throttle.succeeded()
            return
        most = TRIES + OUTAGE_TRIES * self._waits_longer(case_run, row)
        self._throttle.refused(retry_pause(tries_made if tries_made < most else 0, row.retry_after))

    def _pay(
        self, runner: Runner, case_run: CaseRun, made: list[RolloutRow]
    ) -> Paid[_StoredRollout]:
        case, environment = case_run.case, self._environment
        simulator = None
        if case.user:
            user = SimulatedUser(self._task, environment)
            simulator = partial(user.next_message, case.user, case_run.run)
        rollout = runner.ask(case, case_run.run, simulator)
        environment.require_open()
        row = new_row(rollout, self._task.id, case.id, case_run.version.name, environment.secrets)
        made.append(row)
        tokens = None if row.tokens is None else int(row.tokens)
        cost_usd, spend = row.cost_usd, self._task.budget.spend[CallKind.AGENT]
        # Where other runs of the agent were priced, a crash before the first request was free.
        if not (row.requests or row.ending is Ending.ANSWERED or spend.cost_usd is None):
            cost_usd = cost_usd or 0.0
        return Paid(_StoredRollout(row.id), cost_usd, tokens, row)
