"""Gets an agent's rollout on one case: reserved, recorded, and run again after an outage."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from app.core.database import transaction
from app.core.text import digest
from app.domain.datasets import Case
from app.domain.execution import (
    OUTAGE_TRIES,
    TRIES,
    Ending,
    Environment,
    RolloutRow,
    Runner,
    RunnerPool,
    Throttle,
    Version,
    new_row,
    retry_pause,
)
from app.domain.tasks import CallKind, Paid, TaskRun, allow_unseen_spend

# The keys that decide what an agent answers. Another scorer can reuse its recorded answers.
_RUNNER_KEYS = ("run", "callable", "prompts", "setup", "copy", "env", "model", "timeout")
_UNSEEN = (
    "The agent answered, but Ratchet saw no request to a model, and the agent reported no "
    "cost_usd. It may call its model in a way that the gateway cannot see."
)


@dataclass(frozen=True)
class CaseRun:
    version: Version
    case: Case
    # Which of the case's independent runs.
    run: int = 0


class Asker:
    def __init__(self, task: TaskRun, environment: Environment, concurrency: int) -> None:
        self._task, self._environment = task, environment
        self.runners = RunnerPool(environment)
        self._throttle = Throttle(concurrency, task.pause)
        keys = [getattr(environment.config, key) for key in _RUNNER_KEYS]
        self._setting = digest([keys, environment.files, environment.agent.memory_digest])
        # A provider may fail on one input for good, which is worth waiting for only once.
        self._waited_for: set[UUID] = set()

    def has_asked(self, question: CaseRun, second_try: bool = False) -> bool:
        return self._task.has_call(CallKind.AGENT, self._request(question), TRIES * second_try)

    def ask(self, question: CaseRun, second_try: bool = False) -> RolloutRow:
        """Return the stored rollout of the last try."""
        has_been_killed, request = second_try, self._request(question)
        first_extra = 2 * TRIES + OUTAGE_TRIES * second_try
        attempts = [
            *range(TRIES * second_try, TRIES * (second_try + 1)),
            *range(first_extra, first_extra + OUTAGE_TRIES),
        ]
        for tries_made, attempt in enumerate(attempts, 1):
            is_new = not self._task.has_call(CallKind.AGENT, request, attempt)
            row = self._attempt(question, attempt, tries_made)
            # A kill may have come from outside, as at a shutdown. A second is the agent's fault.
            if row.ending is not Ending.RETRYABLE and (
                row.ending is not Ending.KILLED or has_been_killed
            ):
                break
            has_been_killed |= row.ending is Ending.KILLED
            if tries_made == len(attempts):
                self._waited_for.add(question.case.id)
                if is_new:
                    self._throttle.give_up()
            elif not (
                self._task.has_call(CallKind.AGENT, request, attempts[tries_made])
                or tries_made < TRIES
                or (is_new and self._waits_longer(question, row))
            ):
                break
        self._require_seen_spend(row)
        return row

    def _waits_longer(self, question: CaseRun, row: RolloutRow) -> bool:
        is_first_wait = question.case.id not in self._waited_for
        return row.is_outage and is_first_wait and self._throttle.waits_out_outages

    def _require_seen_spend(self, row: RolloutRow) -> None:
        spend = self._task.budget.spend[CallKind.AGENT]
        is_blind = not row.requests and row.cost_usd is None and spend.cost_usd is None
        if row.ending is Ending.ANSWERED and is_blind:
            allow_unseen_spend(self._task, "unseen spend", _UNSEEN)

    def _request(self, question: CaseRun) -> list[Any]:
        version = question.version
        return [
            self._setting,
            version.revision,
            version.prompt,
            str(question.case.id),
            question.run,
        ]

    def _attempt(self, question: CaseRun, attempt: int, tries_made: int) -> RolloutRow:
        request, made = self._request(question), list[RolloutRow]()
        recorded = self._task.recorded_call(CallKind.AGENT, request, attempt)
        if recorded is None:
            with self._throttle.turn(), self.runners.runner(question.version) as runner:
                pay = partial(self._pay, runner, question, made)
                most_usd = runner.most_usd(question.case.input)
                recorded = self._task.call(CallKind.AGENT, request, attempt, pay, most_usd)
                for row in made:
                    self._pace(question, row, tries_made)
        if made:
            return made[0]
        with transaction() as session:
            return RolloutRow.get(session, recorded["rollout_id"])

    def _pace(self, question: CaseRun, row: RolloutRow, tries_made: int) -> None:
        if row.ending is not Ending.RETRYABLE:
            self._throttle.succeeded()
            return
        most = TRIES + OUTAGE_TRIES * self._waits_longer(question, row)
        self._throttle.refused(retry_pause(tries_made if tries_made < most else 0, row.retry_after))

    def _pay(self, runner: Runner, question: CaseRun, made: list[RolloutRow]) -> Paid:
        case, environment = question.case, self._environment
        rollout = runner.ask(f"case-{case.id.hex[:12]}", case.input, question.run)
        environment.require_open()
        row = new_row(rollout, self._task.id, case.id, question.version.name, environment.secrets)
        made.append(row)
        tokens = None if row.tokens is None else int(row.tokens)
        cost_usd, spend = row.cost_usd, self._task.budget.spend[CallKind.AGENT]
        # Where other runs of the agent were priced, a crash before the first request was free.
        if not (row.requests or row.ending is Ending.ANSWERED or spend.cost_usd is None):
            cost_usd = cost_usd or 0.0
        return Paid({"rollout_id": str(row.id)}, cost_usd, tokens, row)
