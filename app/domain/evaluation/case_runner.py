"""Runs an agent on one case as a recorded call, and backs off when its provider refuses."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from app.config import Holding
from app.core.database import Json, transaction
from app.core.outages import retry_on_outage
from app.core.retries import Backoff
from app.core.settings import settings
from app.core.text import digest
from app.core.typed_json import to_json
from app.domain.datasets import Case
from app.domain.evaluation.collisions import FAILED_ELSEWHERE, NO_SCREEN, Screen, symptoms_of
from app.domain.evaluation.concurrency import MODEST_AT_ONCE, ConcurrencyLimit, RunTiming
from app.domain.evaluation.dry_runs import ReportedWrites
from app.domain.evaluation.simulated_user import SimulatedUser
from app.domain.evaluation.spreading import HandedRun, patch_text
from app.domain.evaluation.throttle import Permit, RunReport, RunTicket, Throttle
from app.domain.execution import (
    Ending,
    Environment,
    Rollout,
    RolloutRow,
    Runner,
    RunnerPool,
    Version,
    new_row,
    rollout_of,
    seems_hosted,
)
from app.domain.tasks import Batch, Batches, CallKind, Paid, TaskRun, allow_unseen_spend

# The last three are for a provider that is down and names no time to wait.
_BACKOFF = Backoff((0.5, 1, 3, 10, 20, 40), longest_requested=60)
TRIES, OUTAGE_TRIES = 4, 3
# The repeat of a suspect is recorded under its number plus this.
_SUSPECTS_APART = 100
_MOST_FAILURES_THERE = 3
# Seconds a run. Below that, handing it over takes longer than making it.
_WORTH_SPREADING = 0.1
# The keys that decide what an agent answers. Another scorer can reuse its recorded answers.
_RUNNER_KEYS = ("run", "callable", "prompts", "setup", "copy", "env", "model", "timeout")
_SIMULATOR_KEYS = ("user_model", "user_prompt", "max_turns")
_HOLDING_KEYS = ("holding", "write_tools", "live_tools", "read_tools")
_COLLIDES = (
    "The agent does not work twice at once ({}), so its cases run one at a time. Runs that "
    "collided are not counted. `concurrency = 1` in ratchet.toml spares them next time."
)
_SET_ASIDE = " (Not counted: another run or another machine may have caused this.)"
_FAILS_THERE = f"The agent answered none of its first {_MOST_FAILURES_THERE} cases there."
_UNSEEN = (
    "The agent answered, but Ratchet saw no request to a model, and the agent reported no "
    "cost. It may call its model in a way that the gateway cannot see."
)


def retry_pause(tries_made: int, retry_after: float | None) -> float:
    """Return the seconds to wait before the next try of an agent's or a judge's call."""
    return _BACKOFF.seconds(tries_made, retry_after)


@dataclass(frozen=True)
class _StoredRollout:
    """What the record of an agent's call holds. The rollout itself has a table of its own."""

    rollout_id: UUID
    report: RunReport | None = None


@dataclass(frozen=True)
class CaseRun:
    """One run of one case by one version of the agent."""

    version: Version
    case: Case
    # Which of the case's independent runs.
    run: int = 0


@dataclass(frozen=True)
class _Try:
    """One call of the agent for a case's run."""

    case_run: CaseRun
    attempt: int
    tries_made: int = 1
    # The report of the call before it, if that was a suspect.
    earlier: RunReport | None = None
    # Gets the row if the call is made here, which spares reading it back.
    made: list[RolloutRow] = field(default_factory=list)


class CaseRunner:
    """Runs cases as recorded calls, here or on other workers, and again after an outage."""

    def __init__(self, task: TaskRun, environment: Environment, batches: Batches) -> None:
        self._task, self._environment = task, environment
        self.runners = RunnerPool(environment)
        self._reported_writes = ReportedWrites(task, environment)
        config, self._batches = environment.config, batches
        # Ratchet's own model takes one request at a time, and would be loaded on every worker.
        has_own_model = config.model is not None and not environment.has_hosted_model
        limit = ConcurrencyLimit(
            config.concurrency or (1 if has_own_model else None),
            MODEST_AT_ONCE if seems_hosted(environment) else 1,
            config.timeout,
        )
        self.throttle = Throttle(limit, settings().worker_cases, batches.ready, task.pause)
        self._share_budget()
        self._spreads = not has_own_model
        self._screens = (config.concurrency or 1) == 1 and not config.is_prompt_only
        self._has_told_of_collisions = False
        # A run that is asked for twice at once must not go to two workers.
        self._turns: WeakValueDictionary[object, threading.Lock] = WeakValueDictionary()
        self._turns_lock = threading.Lock()
        self._patches_sent: set[tuple[UUID, str]] = set()
        self._failures_there: Counter[UUID] = Counter()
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

    def keep_load_steady(self) -> None:
        """Run all further cases on this machine, and the same number of them at once."""
        self._spreads = False
        self._batches.close()
        self.throttle.hold_steady()
        self._share_budget()

    def run_handed(self, handed: HandedRun, case: Case) -> None:
        """Make one try that the task's own worker has handed to this one, and record it."""
        case_run = CaseRun(handed.version, case, handed.run)

        def ask(runner: Runner) -> tuple[Rollout, RunReport]:
            rollout, report = self._ask(runner, case_run)
            return rollout, _screened(report, handed.screen)

        with self.runners.runner(handed.version) as runner:
            self._call(runner, _Try(case_run, handed.attempt), ask)

    def run(self, case_run: CaseRun, ticket: RunTicket, second_try: bool = False) -> RolloutRow:
        """Run the case unless that is recorded, and return the stored rollout of the last try."""
        has_been_killed, request = second_try, self._request(case_run)
        first_extra = 2 * TRIES + OUTAGE_TRIES * second_try
        attempts = [
            *range(TRIES * second_try, TRIES * (second_try + 1)),
            *range(first_extra, first_extra + OUTAGE_TRIES),
        ]
        for tries_made, attempt in enumerate(attempts, 1):
            is_new = not self._task.has_call(CallKind.AGENT, request, attempt)
            row = self._attempt(case_run, attempt, tries_made, ticket)
            # A kill may have come from outside, as at a shutdown. A second is the agent's fault.
            if row.ending is not Ending.RETRYABLE and (
                row.ending is not Ending.KILLED or has_been_killed
            ):
                break
            has_been_killed |= row.ending is Ending.KILLED
            if tries_made == len(attempts):
                self._waited_for.add(case_run.case.id)
                if is_new:
                    self.throttle.give_up()
            elif not (
                self._task.has_call(CallKind.AGENT, request, attempts[tries_made])
                or tries_made < TRIES
                or (is_new and self._waits_longer(case_run, row))
            ):
                break
        self._reported_writes.confirm(rollout_of(row))
        self._require_seen_spend(row)
        return row

    @cached_property
    def _user(self) -> SimulatedUser:
        return SimulatedUser(self._task, self._environment)

    def _waits_longer(self, case_run: CaseRun, row: RolloutRow) -> bool:
        is_first_wait = case_run.case.id not in self._waited_for
        return row.is_outage and is_first_wait and self.throttle.waits_out_outages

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

    def _attempt(
        self, case_run: CaseRun, attempt: int, tries_made: int, ticket: RunTicket
    ) -> RolloutRow:
        """Return the rollout of one try. A suspect is made again, until it is none."""
        request, this = self._request(case_run), _Try(case_run, attempt, tries_made)
        with self._turns_lock:
            turn = self._turns.setdefault(tuple(request), threading.Lock())
        with turn:
            suspect: RolloutRow | None = None
            while True:
                recorded = self._task.recorded_call(
                    CallKind.AGENT, request, this.attempt, _StoredRollout
                ) or self._make(this, ticket)
                if recorded is None:
                    assert suspect
                    assert this.earlier
                    return retry_on_outage(partial(self._count, suspect.id, this.earlier.ending))
                row, report = _row_of(recorded, this.made), recorded.report
                if not (report and report.suspicion and row.ending is Ending.RETRYABLE):
                    return row
                suspect = row
                this = replace(this, attempt=this.attempt + _SUSPECTS_APART, earlier=report)

    def _count(self, suspect_id: UUID, ending: Ending) -> RolloutRow:
        """Let a suspect count after all, as it ended."""
        with self._task.fenced() as session:
            row = RolloutRow.get(session, suspect_id)
            row.ending, row.error = ending, (row.error or "").removesuffix(_SET_ASIDE) or None
            return row

    def _make(self, this: _Try, ticket: RunTicket) -> _StoredRollout | None:
        """Make a try on the worker that has room, and here if that one did not record it.

        Returns None for the repeat of a suspect whose symptom has proved to be the agent's own.
        """
        suspicion = this.earlier.suspicion if this.earlier else None
        suspected = None if suspicion == FAILED_ELSEWHERE else suspicion
        # What went wrong before may have been the other machine's fault.
        stays_here = suspicion is not None or this.tries_made > 1
        while True:
            with self.throttle.permit(ticket, suspected, stays_here) as permit:
                if suspected and self.throttle.collisions.is_own(suspected):
                    return None
                if permit.batch:
                    recorded = self._make_there(this, permit, permit.batch)
                else:
                    recorded = self._make_here(this, permit, suspected)
                if recorded:
                    self._pace(this, permit, recorded)
                    return recorded
            stays_here = True

    def _make_here(self, this: _Try, permit: Permit, suspected: str | None) -> _StoredRollout:
        case_run, throttle = this.case_run, self.throttle
        if permit.is_exclusive:
            self.runners.close_idle(but=None if suspected else case_run.version)

        def ask(runner: Runner) -> tuple[Rollout, RunReport]:
            rollout, report = self._ask(runner, case_run)
            if not self._screens or (permit.load == 1 and not self.runners.has_idle_processes):
                return rollout, replace(report, suspected=suspected)
            # An idle process of another version may hold what this one needs. Asking again is
            # free, since this one never read the case.
            if permit.load == 1 and runner.process and runner.process.failed_to_start:
                if throttle.collisions.is_own(symptom := report.symptoms[0]):
                    return rollout, report
                self.runners.close_idle()
                rollout, report = self._ask(runner, case_run)
                return rollout, replace(report, suspected=symptom)
            return rollout, _screened(report, throttle.screen(permit.load > 1))

        with self.runners.runner(case_run.version, permit.ticket.require_wanted) as runner:
            throttle.begin(permit)
            return self._call(runner, this, ask)

    def _make_there(self, this: _Try, permit: Permit, batch: Batch) -> _StoredRollout | None:
        case_run, version = this.case_run, this.case_run.version
        screen = self.throttle.screen(has_company=True) if self._screens else NO_SCREEN

        def request() -> Json:
            is_sent = (batch.id, version.revision) in self._patches_sent
            self._patches_sent.add((batch.id, version.revision))
            patch = None if is_sent else patch_text(self._environment, version)
            doubting = replace(screen, doubts_failures=not batch.is_proven)
            handed = HandedRun(
                version, case_run.case.id, case_run.run, this.attempt, doubting, patch
            )
            return dict(to_json(handed, HandedRun))

        self.throttle.begin(permit)
        self._batches.call(batch, request)
        key = self._request(case_run)
        recorded = self._task.recorded_call(CallKind.AGENT, key, this.attempt, _StoredRollout)
        if recorded and recorded.report and not batch.is_proven:
            batch.is_proven = recorded.report.ending is Ending.ANSWERED
            self._failures_there[batch.id] += not batch.is_proven
            if self._failures_there[batch.id] >= _MOST_FAILURES_THERE:
                self._batches.dismiss(batch, _FAILS_THERE)
        return recorded

    def _call(
        self, runner: Runner, this: _Try, ask: Callable[[Runner], tuple[Rollout, RunReport]]
    ) -> _StoredRollout:
        case_run = this.case_run
        return self._task.call(
            CallKind.AGENT,
            self._request(case_run),
            this.attempt,
            lambda: self._paid(case_run, *ask(runner), this.made),
            runner.most_usd(case_run.case),
            _StoredRollout,
        )

    def _pace(self, this: _Try, permit: Permit, recorded: _StoredRollout) -> None:
        """Tell the throttle how a try went, and ask for other workers where they would help."""
        throttle, report = self.throttle, recorded.report
        if report and (report.suspicion or report.ending is not Ending.RETRYABLE):
            throttle.finished(permit, report)
        elif report:
            row, tries_made = _row_of(recorded, this.made), this.tries_made
            most = TRIES + OUTAGE_TRIES * self._waits_longer(this.case_run, row)
            throttle.refused(retry_pause(tries_made if tries_made < most else 0, row.retry_after))
        if throttle.collisions.is_settled and not self._has_told_of_collisions:
            self._has_told_of_collisions = True
            self._task.announce("collisions", _COLLIDES.format(throttle.collisions.cause))
        if (
            self._spreads
            and throttle.may_run_several
            and throttle.seconds_a_run >= _WORTH_SPREADING
        ):
            self._batches.offer()
        self._share_budget()

    def _share_budget(self) -> None:
        budget = self._task.budget
        budget.concurrency = self.throttle.at_once
        budget.expected_concurrency = self.throttle.expected

    def _ask(self, runner: Runner, case_run: CaseRun) -> tuple[Rollout, RunReport]:
        case, environment = case_run.case, self._environment
        is_first = runner.process is not None and runner.process.pid is None
        simulator = None
        if case.user:
            simulator = partial(self._user.next_message, case.user, case_run.run)
        rollout = runner.ask(case, case_run.run, simulator)
        environment.require_open()
        was_refused = rollout.paused_ms > 0 and any(step.reply.error for step in rollout.steps)
        timing, symptoms = RunTiming.of(rollout, is_first), symptoms_of(rollout, case.input)
        return rollout, RunReport(rollout.ending, timing, tuple(symptoms), was_refused=was_refused)

    def _paid(
        self, case_run: CaseRun, rollout: Rollout, report: RunReport, made: list[RolloutRow]
    ) -> Paid[_StoredRollout]:
        if report.suspicion:
            error = (rollout.error or "") + _SET_ASIDE
            rollout = replace(rollout, ending=Ending.RETRYABLE, error=error)
        name, secrets = case_run.version.name, self._environment.secrets
        row = new_row(rollout, self._task.id, case_run.case.id, name, secrets)
        made.append(row)
        tokens = None if row.tokens is None else int(row.tokens)
        cost_usd, spend = row.cost_usd, self._task.budget.spend[CallKind.AGENT]
        # Where other runs of the agent were priced, a crash before the first request was free.
        if not (row.requests or report.ending is Ending.ANSWERED or spend.cost_usd is None):
            cost_usd = cost_usd or 0.0
        return Paid(_StoredRollout(row.id, report), cost_usd, tokens, row)


def _screened(report: RunReport, screen: Screen) -> RunReport:
    return replace(report, suspicion=screen.suspicion(report.ending, report.symptoms))


def _row_of(recorded: _StoredRollout, made: Sequence[RolloutRow]) -> RolloutRow:
    if made and made[-1].id == recorded.rollout_id:
        return made[-1]
    with transaction() as session:
        return RolloutRow.get(session, recorded.rollout_id)
