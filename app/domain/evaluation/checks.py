"""Runs the project's own checks and the agent's regression checks at a revision."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

from app.core.text import mask, shorten
from app.domain.execution import Environment
from app.domain.regressions import CHECK_PREFIX, FrozenCheck
from app.domain.tasks import CallKind, Paid, TaskRun
from app.integrations.runners import Transcript, failure_of, transcribe

_MARK = "RATCHET_CHECK "
_START_UP_SECONDS = 10
_SHOWN_LINES = 30
_SHOWN_CHARACTERS = 3000
_FEWEST_BASELINE_PASSES = 3


def failed_check(task: TaskRun, environment: Environment, revision: str) -> str | None:
    """Run the project's `checks` at a revision, and return the first failure or None.

    They get no case file, since their output is shown and helps to choose finalists.
    """
    if not environment.config.checks:
        return None
    with environment.worktree(revision) as folder:
        for check in environment.config.checks:
            with environment.metered(environment.command(check, folder)) as command:
                failure = failure_of(command, task.processes)
            if failure:
                task.budget.require_time()
                return f"`{check}` {mask(failure, environment.secrets)}"
    return None


class Example(StrEnum):
    """What a check is given: an input that shows the bug, or one with which it passes today."""

    FAILS = "FAILS"
    WORKS = "WORKS"


@dataclass(frozen=True)
class CheckRun:
    """The result of one run of a regression check."""

    passed: bool
    # False when it failed before check() was called.
    loaded: bool = True
    error: str = ""
    output: str = ""
    # The project's files through which the error passed, outermost first.
    files: list[str] = field(default_factory=list)


def run_check(
    task: TaskRun,
    environment: Environment,
    check: FrozenCheck,
    revision: str,
    repeat: int,
    example: Example = Example.FAILS,
) -> CheckRun:
    """Run a regression check once. It is charged and recorded, since it may call the agent."""
    setup = environment.config.setup
    request = {"check": check.id, "revision": revision, "example": example, "setup": setup}

    def pay() -> Paid[CheckRun]:
        return Paid(_run_once(task, environment, check, revision, example))

    return task.call(CallKind.AGENT, request, repeat, pay, returns=CheckRun)


def first_failure(
    task: TaskRun, environment: Environment, check: FrozenCheck, revision: str, runs: int
) -> str | None:
    """Run a check up to `runs` times, and return the first error, or None."""
    results = (run_check(task, environment, check, revision, repeat) for repeat in range(runs))
    return next((result.error for result in results if not result.passed), None)


def _run_once(
    task: TaskRun, environment: Environment, check: FrozenCheck, revision: str, example: Example
) -> CheckRun:
    with environment.worktree(revision, check.files) as folder:
        command = environment.command(f"{check.command} {example}", folder)
        seconds = environment.config.timeout + _START_UP_SECONDS
        with environment.metered(command) as metered:
            transcript = transcribe(metered, task.processes, seconds)
    task.budget.require_time()

    def shown(text: str) -> str:
        # A worktree's name differs from run to run, and a prompt that quotes it must not.
        for root in (folder.resolve().as_uri(), str(folder.resolve()), str(folder)):
            text = text.replace(f"{root}/", "")
        return shorten(mask(text, environment.secrets), _SHOWN_CHARACTERS)

    run = _reported(transcript)
    lines = transcript.tail(_SHOWN_LINES).splitlines()
    output = "\n".join(line for line in lines if not line.startswith(_MARK))
    known = set(environment.source.paths)
    files = [name for name in run.files if name in known or name.startswith(f"{CHECK_PREFIX}.")]
    return CheckRun(run.passed, run.loaded, shown(run.error), shown(output), files)


def _reported(transcript: Transcript) -> CheckRun:
    """Return the result that the check printed. Code that calls exit(0) half way has not passed."""
    for line in reversed(transcript.lines):
        if line.startswith(_MARK):
            with suppress(ValueError, TypeError, KeyError):
                report = json.loads(line.removeprefix(_MARK))
                if report["passed"] is True:
                    return CheckRun(passed=True)
                files = list(map(str, report["files"]))
                return CheckRun(False, bool(report["loaded"]), str(report["error"]), files=files)
    return CheckRun(False, transcript.exit_code is None, f"It {transcript.ending}, unfinished.")


class RegressionGuard:
    """Runs an agent's regression checks on candidates.

    A check that fails on the baseline too blocks nothing, since its repair is not merged.
    """

    def __init__(
        self, task: TaskRun, environment: Environment, checks: Sequence[FrozenCheck]
    ) -> None:
        self._task, self._environment = task, environment
        self.checks = checks
        self._holds_on_baseline: dict[str, bool] = {}

    @property
    def unmerged(self) -> list[FrozenCheck]:
        """The checks that were found to fail on the baseline, whose repairs are not merged."""
        return [check for check in self.checks if self._holds_on_baseline.get(check.id) is False]

    @property
    def notes(self) -> list[str]:
        """A note for the task's result on each check that blocked nothing."""
        return [
            f"The regression check {check.id[:8]} ({check.title}) fails on the baseline too, so it "
            "blocked nothing. Merge its repair, or retire it."
            for check in self.unmerged
        ]

    def failure(self, revision: str) -> str | None:
        """Return how a revision fails a check that the baseline passes, or None."""
        if revision == self._environment.source.base.revision:
            return None
        for check in self.checks:
            error = None if check in self.unmerged else self._error(check, revision, check.runs)
            if error is not None and self._holds(check):
                return f"`{check.title}` (regression check {check.id[:8]}) failed: {error}"
        return None

    def _holds(self, check: FrozenCheck) -> bool:
        if check.id not in self._holds_on_baseline:
            baseline = self._environment.source.base.revision
            runs = max(check.runs, _FEWEST_BASELINE_PASSES)
            self._holds_on_baseline[check.id] = self._error(check, baseline, runs) is None
        return self._holds_on_baseline[check.id]

    def _error(self, check: FrozenCheck, revision: str, runs: int) -> str | None:
        return first_failure(self._task, self._environment, check, revision, runs)
