"""Runs revisions of an agent on cases, and scores them. Each call is charged and recorded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from app.core.outages import retry_on_outage
from app.core.text import mask, storable
from app.domain.datasets import Case
from app.domain.evaluation.asking import Asker, CaseRun
from app.domain.evaluation.checks import failed_check
from app.domain.evaluation.regression_guard import RegressionGuard
from app.domain.evaluation.scorers.catalogue import open_scorer, scorer_name
from app.domain.evaluation.scorers.grade import Grade
from app.domain.evaluation.scorers.judge import Judge
from app.domain.execution import (
    NOT_RUN,
    Ending,
    Environment,
    Rollout,
    Version,
    concurrency_of,
    joined,
    rollout_of,
    store_score,
    unmasked_output,
)
from app.domain.regressions import FrozenCheck
from app.domain.tasks import BudgetSpent, TaskRun

T = TypeVar("T")

# So many unscored cases in a row are an outage, and asking on would only burn the budget.
_OUTAGE_CASES = 8
# A race is mostly stopped early or not at all, so the longer it lasts, the further runs go ahead.
_CASES_A_STEP_AHEAD = 10


class Evaluation:
    def __init__(
        self,
        run: TaskRun,
        environment: Environment,
        is_labelled: bool,
        checks: Sequence[FrozenCheck],
    ) -> None:
        self.source = environment.source
        self.environment = environment
        self.config = environment.config
        self.regressions = RegressionGuard(run, environment, checks)
        self.calls_per_case = environment.config.repeats
        self.concurrency = run.budget.concurrency = concurrency_of(environment)
        self._run = run
        self._cleanup = ExitStack()
        self.scorer_name = scorer_name(environment.config, is_labelled)
        self._scorer = open_scorer(run, environment, is_labelled, self._cleanup)
        self._asker = Asker(run, environment, self.concurrency)
        self._has_compared = False
        self._prompted: dict[str, Version] = {}
        # They are kept to the end: a sandboxed process dies with the thread that began it.
        self._threads = ThreadPoolExecutor(self.concurrency, "evaluation")

    @property
    def has_scorer(self) -> bool:
        return self._scorer is not None

    @property
    def has_judge(self) -> bool:
        return self.scorer_name == "judge"

    @property
    def has_only_a_local_model(self) -> bool:
        """Whether Ratchet serves its model, and gave it no access to any other service."""
        environment, config = self.environment, self.environment.config
        is_local = config.model is not None and not environment.has_hosted_model
        return is_local and not (environment.granted or config.copy)

    def with_prompt(self, text: str) -> str:
        """A name to use as a revision: the baseline, served this text as its registry prompt."""
        version = Version(self.source.base.revision, text)
        self._prompted[version.name] = version
        return version.name

    def result(self, revision: str, case: Case, second_try: bool = False) -> Rollout:
        """A second try asks again unless the agent answered. Then it only scores again."""
        return self._awaited(self._start(partial(self._measure, revision, case, second_try)))

    def results(
        self, revision: str, cases: Sequence[Case], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        return self.run_all([(revision, case) for case in cases], stage, second_try)

    def retried_results(self, revision: str, cases: Sequence[Case], stage: str) -> list[Rollout]:
        """Those left unscored get a second try at the end."""
        results = list(self.results(revision, cases, stage))
        if missing := [index for index, result in enumerate(results) if result.is_missing]:
            again = self.results(revision, [cases[i] for i in missing], f"{stage} again", True)
            for index, result in zip(missing, again, strict=True):
                results[index] = result
        return results

    def run_all(
        self, jobs: Sequence[tuple[str, Case]], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        """One for each revision and case, begun and given in order. Few run before their turn."""
        if not self._has_compared and len({revision for revision, _ in jobs}) > 1:
            # A process's first answer is often slow, so no side may begin warmer than another.
            self._has_compared = True
            self._asker.runners.cool()
        begun: dict[int, Future[Rollout]] = {}
        missing_in_a_row: Counter[str] = Counter()
        try:
            for done, (revision, _) in enumerate(jobs):
                self._run.report(stage, done, len(jobs))
                if missing_in_a_row[revision] >= _OUTAGE_CASES:
                    yield NOT_RUN
                    continue
                # Nothing runs ahead of a recorded case, so a resume makes no call that is not due.
                question = self._question(*jobs[done], 0)
                is_replay = done not in begun and self._asker.has_asked(question, second_try)
                reach = 1 if is_replay else self._reach(done)
                for index in range(done, min(done + reach, len(jobs))):
                    if index not in begun and missing_in_a_row[jobs[index][0]] < _OUTAGE_CASES:
                        begun[index] = self._start(partial(self._measure, *jobs[index], second_try))
                result = self._awaited(begun.pop(done))
                missing_in_a_row[revision] = result.is_missing * (missing_in_a_row[revision] + 1)
                yield result
            self._run.report(stage, len(jobs), len(jobs))
        except (GeneratorExit, BudgetSpent):
            # What is paid for is recorded before the caller goes on, and shares out the rest.
            wait([future for future in begun.values() if not future.cancel()])
            raise
        finally:
            for future in begun.values():
                future.cancel()

    def sample(self, revision: str, case: Case, run: int = 0) -> Rollout:
        """One run of the agent, unscored. Each `run` is a call of its own."""
        question = self._question(revision, case, run)
        row = self._awaited(self._start(partial(self._asker.ask, question)))
        return replace(rollout_of(row), score=None, feedback=None, scorer_failed=False)

    def scored_sample(self, case: Case) -> Rollout:
        question = self._question(self.source.base.revision, case, 0)
        return self._awaited(self._start(partial(self._measure_once, question, False)))

    def grade(self, case: Case, output: Any) -> Grade:
        """Score an output that the agent did not give, to check the scorer."""
        return self.grade_rollout(case, Rollout(Ending.ANSWERED, output=output))

    def grade_rollout(self, case: Case, rollout: Rollout) -> Grade:
        return self._awaited(self._start(partial(self._grade, case, rollout, False)))

    def rubric_asks_for(self, case: Case, text: str) -> bool:
        judge = Judge(self._run, self.environment, self._cleanup)
        return self._awaited(self._start(partial(judge.finds_required, case, text)))

    def report(self, stage: str) -> None:
        self._run.report(stage)

    def failed_check(self, revision: str) -> str | None:
        revision = self._version(revision).revision
        failure = failed_check(self._run, self.environment, revision)
        return failure or self.regressions.failure(revision)

    def close(self) -> None:
        self.environment.close()
        self._asker.runners.close()
        self._cleanup.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _reach(self, done: int) -> int:
        """Some wait in line, so that one slow case does not leave the other threads idle."""
        return self.concurrency + min(done // _CASES_A_STEP_AHEAD, 2 * (self.concurrency - 1))

    def _start(self, work: Callable[[], T]) -> Future[T]:
        # On this thread, which outlives the model that it may start.
        self.environment.prepare()
        return self._threads.submit(copy_context().run, work)

    def _awaited(self, future: Future[T]) -> T:
        while not wait([future], timeout=1).done:
            self._run.lease.write()
            self._run.budget.require_time()
        return future.result()

    def _version(self, revision: str) -> Version:
        return self._prompted.get(revision) or Version(revision)

    def _question(self, revision: str, case: Case, run: int) -> CaseRun:
        return CaseRun(self._version(revision), case, run)

    def _measure(self, revision: str, case: Case, second_try: bool) -> Rollout:
        questions = [self._question(revision, case, run) for run in range(self.calls_per_case)]
        return joined([self._measure_once(question, second_try) for question in questions])

    def _measure_once(self, question: CaseRun, second_try: bool) -> Rollout:
        was_asked = second_try and self._asker.has_asked(question)
        row = self._asker.ask(question, second_try and not was_asked)
        if was_asked and row.ending is not Ending.ANSWERED:
            row = self._asker.ask(question, second_try=True)
        stored, case = rollout_of(row), question.case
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
            )
        if scored != stored:
            retry_on_outage(partial(self._store_score, question, scored))
        return scored

    def _store_score(self, question: CaseRun, scored: Rollout) -> None:
        with self._run.fenced() as session:
            store_score(session, scored, question.case.id, question.version.name)

    def _grade(self, case: Case, rollout: Rollout, second_try: bool) -> Grade:
        assert self._scorer
        grade = self._scorer(case, rollout, second_try)
        return Grade(grade.score, storable(mask(grade.feedback, self.environment.secrets)))
