"""Runs revisions of an agent on cases, and scores them. Each call is charged and recorded."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import Any

from app.core.text import as_text, mask, shorten
from app.domain.evaluation.environment import Environment
from app.domain.evaluation.models import Case
from app.domain.evaluation.results import NOT_RUN, Result
from app.domain.evaluation.scorers import SCORERS
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.runners.command import Answer, CommandRunner, Ending
from app.integrations.runners.one_off import failure_of
from app.integrations.runners.pipes import Command

_RETRY_PAUSES = (0, 0.5, 1, 3)
# So many unscored cases in a row are an outage, and asking on would only burn the budget.
_OUTAGE_CASES = 8
_KEPT_CHARACTERS = 4000


class Bench:
    def __init__(self, run: TaskRun, environment: Environment) -> None:
        self.source = environment.source
        self.environment = environment
        self._config = environment.config
        self._run = run
        self._runner = CommandRunner(run.processes, self._config.timeout)
        self._open: tuple[str, Command] | None = None
        self._cleanup = ExitStack()

    def result(self, revision: str, case: Case, second_try: bool = False) -> Result:
        """Asks again after a rate limit or an outage, and leaves the case unscored if it lasts."""
        request = {"revision": revision, "case": str(case.id)}
        for repeat, pause in enumerate(_RETRY_PAUSES, len(_RETRY_PAUSES) if second_try else 0):
            if not self._run.has_call(CallKind.AGENT, request, repeat):
                self._enter(revision)
                time.sleep(pause)
            recorded = self._run.call(
                CallKind.AGENT, request, repeat, partial(self._ask, revision, case, repeat)
            )
            if recorded["score"] is not None:
                break
        return Result(**{**recorded, "ending": Ending(recorded["ending"])})

    def results(
        self, revision: str, cases: Sequence[Case], stage: str, second_try: bool = False
    ) -> Iterator[Result]:
        """One for each case, in order. A case is run only when its result is asked for."""
        unscored_in_a_row = 0
        for done, case in enumerate(cases):
            self._run.report(stage, done, len(cases))
            result = (
                NOT_RUN
                if unscored_in_a_row >= _OUTAGE_CASES
                else self.result(revision, case, second_try)
            )
            unscored_in_a_row = unscored_in_a_row + 1 if result.score is None else 0
            yield result
        self._run.report(stage, len(cases), len(cases))

    def failed_check(self, revision: str) -> str | None:
        """Without case files too: a check's output is shown, and it helps to choose finalists."""
        if not self._config.checks:
            return None
        with self.source.worktree(revision, self.environment.case_files) as folder:
            self.environment.furnish(folder)
            for check in self._config.checks:
                command = self.environment.command(check, folder)
                if failure := failure_of(command, self._run.processes):
                    self._run.budget.require_time()
                    return f"`{check}` {mask(failure, self.environment.secrets)}"
        return None

    def close(self) -> None:
        self._runner.stop()
        self._cleanup.close()
        self._open = None

    def _enter(self, revision: str) -> Command:
        if self._open is None or self._open[0] != revision:
            self.close()
            folder = self._cleanup.enter_context(
                self.source.worktree(revision, self.environment.case_files)
            )
            self.environment.furnish(folder)
            self._open = (revision, self.environment.command(self._config.run or "", folder))
        return self._open[1]

    def _ask(self, revision: str, case: Case, repeat: int) -> Paid:
        answer = self._runner.ask(self._enter(revision), f"case-{case.id.hex[:12]}", case.input)
        result = Result(
            answer.ending,
            self._score(answer, case.expected, repeat),
            self._kept(as_text(answer.output)) if answer.ending is Ending.ANSWERED else None,
            answer.error and self._kept(answer.error),
            self._kept(answer.log),
        )
        return Paid(asdict(result), answer.cost_usd)

    def _score(self, answer: Answer, expected: Any, repeat: int) -> float | None:
        if answer.ending is Ending.ANSWERED:
            return SCORERS[self._config.scorer or "exact"](answer.output, expected)
        # A kill may have come from outside, as at a shutdown. A second one is the agent's fault.
        blameless = answer.ending is Ending.KILLED and repeat == 0
        return None if blameless or answer.ending is Ending.RETRYABLE else 0.0

    def _kept(self, text: str) -> str:
        return shorten(mask(text, self.environment.secrets), _KEPT_CHARACTERS)
