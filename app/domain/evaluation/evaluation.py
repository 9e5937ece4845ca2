"""Runs and scores cases with an open evaluator, at any revision."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from app.core.text import mask, storable
from app.domain.datasets import Case, Split
from app.domain.evaluation.case_runner import CaseRun, CaseRunner
from app.domain.evaluation.checks import RegressionGuard, failed_check
from app.domain.evaluation.concurrency import MOST_AT_ONCE
from app.domain.evaluation.job_window import JobWindow, StartedJob
from app.domain.evaluation.pending_scores import PendingScores
from app.domain.evaluation.scorers.catalogue import answer_scorer_name, open_scorer, scorer_name
from app.domain.evaluation.scorers.grade import Grade
from app.domain.evaluation.scorers.judge import Judge
from app.domain.evaluation.scorers.tool_calls import ideal_calls
from app.domain.evaluation.spreading import HandedRun
from app.domain.evaluation.throttle import RunTicket
from app.domain.execution import (
    DryRun,
    Ending,
    Environment,
    Rollout,
    Version,
    combine_repeats,
    rollout_of,
    unmasked_output,
)
from app.domain.regressions import FrozenCheck
from app.domain.tasks import Batches, BudgetSpent, LeaseLost, TaskRun

T = TypeVar("T")

_WAIT_SECONDS = 0.5


class Evaluation:
    """An evaluator at work in one task: it runs and scores cases at any revision."""

    def __init__(
        self,
        task: TaskRun,
        environment: Environment,
        is_labelled: bool,
        checks: Sequence[FrozenCheck],
        workspace: Callable[[], str],
    ) -> None:
        self.source = environment.source
        self.environment = environment
        self.config = environment.config
        self.regressions = RegressionGuard(task, environment, checks)
        self.calls_per_case = environment.config.repeats
        self._task = task
        self._cleanup = ExitStack()
        self.scorer_name = scorer_name(environment.config, is_labelled)
        self._scorer = open_scorer(task, environment, is_labelled, self._cleanup)
        self._batches = Batches(task, workspace)
        self._case_runner = CaseRunner(task, environment, self._batches)
        self._scores = PendingScores(task)
        self._measures_latency = False
        self._started_alike: set[str] = set()
        self._prompted: dict[str, Version] = {}
        # They are kept to the end: a sandboxed process dies with the thread that began it.
        self._threads = ThreadPoolExecutor(MOST_AT_ONCE, "evaluation")

    @property
    def has_scorer(self) -> bool:
        """Whether outputs are scored."""
        return self._scorer is not None

    @property
    def has_judge(self) -> bool:
        """Whether a model scores them."""
        return self.has_scorer and answer_scorer_name(self.config) == "judge"

    @property
    def has_only_a_local_model(self) -> bool:
        """Whether Ratchet serves its model, and gave it no access to any other service."""
        environment, config = self.environment, self.config
        is_local = config.model is not None and not environment.has_hosted_model
        return is_local and not (environment.granted or config.copy)

    def with_prompt(self, text: str) -> str:
        """Return a revision's name for the baseline with this text as its registry prompt."""
        version = Version(self.source.base.revision, text)
        self._prompted[version.name] = version
        return version.name

    def result(self, revision: str, case: Case, second_try: bool = False) -> Rollout:
        """Run and score one case. A second try only scores again if the agent has answered."""
        return self._awaited(self._start_job(revision, case, second_try).future)

    def results(
        self, revision: str, cases: Sequence[Case], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        """Run and score cases at one revision, and yield their rollouts in order."""
        return self.run_all([(revision, case) for case in cases], stage, second_try)

    def retried_results(self, revision: str, cases: Sequence[Case], stage: str) -> list[Rollout]:
        """Return `results`, after a second try at the cases that were left unscored."""
        results = list(self.results(revision, cases, stage))
        if missing := [index for index, result in enumerate(results) if result.is_missing]:
            again = self.results(revision, [cases[i] for i in missing], f"{stage} again", True)
            for index, result in zip(missing, again, strict=True):
                results[index] = result
        return results

    def run_all(
        self, jobs: Sequence[tuple[str, Case]], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        """Yield a scored rollout for each revision and case, in order. Only a few start ahead."""
        self._start_sides_alike(jobs)
        window = JobWindow(jobs, partial(self._start_job, second_try=second_try))
        try:
            for done, (revision, case) in enumerate(jobs):
                self._task.report(stage, done, len(jobs))
                # Nothing runs ahead of a recorded case, so a resume makes no call that is not due.
                is_replay = not window.has_begun and self._case_runner.has_run(
                    self._case_run(revision, case, 0), second_try
                )
                while (result := window.take()) is None:
                    self._wait(window.fill(1 if is_replay else self._case_runner.throttle.at_once))
                self._scores.store(at_once=done + 1 == len(jobs))
                yield result
            self._task.report(stage, len(jobs), len(jobs))
        except (GeneratorExit, BudgetSpent):
            # What is paid for is recorded before the caller goes on, and shares out the rest.
            wait(window.withdraw())
            with suppress(LeaseLost):
                self._scores.store(at_once=True)
            raise
        finally:
            window.withdraw()

    def measure_latency(self) -> None:
        """Make latencies comparable: all further cases run on one machine, under a steady load."""
        self._measures_latency = True
        self._case_runner.keep_load_steady()

    def start_handed(
        self, handed: HandedRun, case: Case, around: Callable[[Callable[[], None]], None]
    ) -> None:
        """Start a run that the task's own worker has handed over. `around` gets it to make."""
        self._start(partial(around, partial(self._case_runner.run_handed, handed, case)))

    def sample(self, revision: str, case: Case, run: int = 0) -> Rollout:
        """Run a case once without scoring it. Each number as `run` is a call of its own."""
        return self.samples(revision, [(case, run)])[0]

    def samples(self, revision: str, runs: Sequence[tuple[Case, int]]) -> list[Rollout]:
        """Return the `sample` of each case and run, made side by side as far as that is allowed."""

        def sample(case: Case, run: int) -> Rollout:
            ticket = RunTicket(is_typical=revision == self.source.base.revision)
            row = self._case_runner.run(self._case_run(revision, case, run), ticket)
            return replace(rollout_of(row), score=None, feedback=None, scorer_failed=False)

        made: list[Rollout] = []
        while some := runs[len(made) : len(made) + self._case_runner.throttle.at_once]:
            made += map(self._awaited, [self._start(partial(sample, *each)) for each in some])
        return made

    def dry_run(self, case: Case) -> DryRun:
        """Start the baseline on a case where no model can answer. That is free, and no call."""
        version = Version(self.source.base.revision)
        factory = self._case_runner.runners.factory
        return self._awaited(self._start(partial(factory.dry_run, version, case)))

    def scored_sample(self, case: Case) -> Rollout:
        """Run a case once on the baseline, and score it."""
        case_run = self._case_run(self.source.base.revision, case, 0)
        return self._awaited(self._start(partial(self._measure_once, case_run, RunTicket(), False)))

    def grade(self, case: Case, output: Any) -> Grade:
        """Score an output that the agent did not give, with the expected tool calls, as a check."""
        made_up = Rollout(Ending.ANSWERED, output=output, reported_calls=ideal_calls(case))
        return self.grade_rollout(case, made_up)

    def grade_rollout(self, case: Case, rollout: Rollout) -> Grade:
        """Score a rollout without storing the grade."""
        return self._awaited(self._start(partial(self._grade, case, rollout, False)))

    def rubric_asks_for(self, case: Case, text: str) -> bool:
        """Return whether the judge finds that the rubric requires this text."""
        judge = Judge(self._task, self.environment, self._cleanup)
        return self._awaited(self._start(partial(judge.finds_required, case, text)))

    def preferences(self, pairs: Sequence[tuple[Case, Rollout, Rollout]]) -> list[int | None]:
        """Have the judge compare each pair in both orders. See `Judge.preference`."""
        judge = Judge(self._task, self.environment, self._cleanup)
        begun = [self._start(partial(judge.preference, *pair)) for pair in pairs]
        try:
            return list(map(self._awaited, begun))
        except BudgetSpent:
            wait([future for future in begun if not future.cancel()])
            raise
        finally:
            for future in begun:
                future.cancel()

    def report(self, stage: str) -> None:
        """Show a stage as the task's progress."""
        self._task.report(stage)

    def failed_check(self, revision: str) -> str | None:
        """Return how a revision fails the project's checks or a regression check, or None."""
        revision = self._version(revision).revision
        failure = failed_check(self._task, self.environment, revision)
        return failure or self.regressions.failure(revision)

    def close(self) -> None:
        """End the agent's processes, and remove their worktrees."""
        self.environment.close()
        self._batches.close()
        self._case_runner.runners.close()
        self._cleanup.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _start_sides_alike(self, jobs: Sequence[tuple[str, Case]]) -> None:
        """Begin a comparison with new processes, since a process's first answer is often slow."""
        sides = {revision for revision, _ in jobs}
        if len(sides) < 2 or sides <= self._started_alike:
            return
        if self._measures_latency:
            self._started_alike = sides
            self._case_runner.runners.close_idle()
        # A verdict on any goal states a large change in latency.
        elif jobs[0][1].split is Split.HOLDOUT:
            self._started_alike = sides
            self._case_runner.runners.retire_idle()

    def _start_job(self, revision: str, case: Case, second_try: bool) -> StartedJob:
        ticket = RunTicket()
        return StartedJob(
            ticket, self._start(partial(self._measure, revision, case, ticket, second_try))
        )

    def _start(self, work: Callable[[], T]) -> Future[T]:
        # On this thread, which outlives the model that it may start.
        self.environment.prepare()
        return self._threads.submit(copy_context().run, work)

    def _awaited(self, future: Future[T]) -> T:
        while not future.done():
            self._wait([future])
        self._scores.store(at_once=True)
        return future.result()

    def _wait(self, futures: Sequence[Future[Any]]) -> None:
        """Wait for a moment, or until one of them ends. Raises once the task has been stopped."""
        if futures and not wait(futures, _WAIT_SECONDS, FIRST_COMPLETED).done:
            self._task.lease.write()
            self._task.budget.require_time()
            self._scores.store()
            self._case_runner.runners.measure()

    def _version(self, revision: str) -> Version:
        return self._prompted.get(revision) or Version(revision)

    def _case_run(self, revision: str, case: Case, run: int) -> CaseRun:
        return CaseRun(self._version(revision), case, run)

    def _measure(self, revision: str, case: Case, ticket: RunTicket, second_try: bool) -> Rollout:
        case_runs = [self._case_run(revision, case, run) for run in range(self.calls_per_case)]
        return combine_repeats([self._measure_once(each, ticket, second_try) for each in case_runs])

    def _measure_once(self, case_run: CaseRun, ticket: RunTicket, second_try: bool) -> Rollout:
        was_run = second_try and self._case_runner.has_run(case_run)
        row = self._case_runner.run(case_run, ticket, second_try and not was_run)
        if was_run and row.ending is not Ending.ANSWERED:
            row = self._case_runner.run(case_run, ticket, second_try=True)
        stored, case = rollout_of(row), case_run.case
        if self._scorer is None or stored.ending is Ending.RETRYABLE:
            return stored
        scored = replace(stored, score=0.0)
        if stored.ending is Ending.ANSWERED:
            unmasked = replace(stored, output=unmasked_output(row))
            grade = self._grade(case, unmasked, False)
            if second_try and grade.score is None:
                grade = self._grade(case, unmasked, True)
            scored = replace(
                stored,
                score=grade.score,
                feedback=grade.feedback,
                scorer_failed=grade.score is None,
                failed_step=grade.step,
                failed_tool=grade.tool and storable(grade.tool),
            )
        if scored != stored:
            self._scores.add(scored, case.id, case_run.version.name)
        return scored

    def _grade(self, case: Case, rollout: Rollout, second_try: bool) -> Grade:
        assert self._scorer
        grade = self._scorer(case, rollout, second_try)
        return replace(grade, feedback=storable(mask(grade.feedback, self.environment.secrets)))
