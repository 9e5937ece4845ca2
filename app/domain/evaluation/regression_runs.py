"""One run of a regression check, in a worktree of its own."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from app.core.text import mask, shorten
from app.domain.execution import Environment
from app.domain.regressions import CHECK_PREFIX, FrozenCheck
from app.domain.tasks import CallKind, Paid, TaskRun
from app.integrations.runners import Transcript, transcribe

_MARK = "RATCHET_CHECK "
_START_UP_SECONDS = 10
_SHOWN_LINES = 30
_SHOWN_CHARACTERS = 3000


class Example(StrEnum):
    """What a check is given: an input that shows the bug, or one with which it passes today."""

    FAILS = "FAILS"
    WORKS = "WORKS"


@dataclass(frozen=True)
class CheckRun:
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
    """Charged and recorded as a call, since a check may call the agent."""
    setup = environment.config.setup
    request = {"check": check.id, "revision": revision, "example": example, "setup": setup}

    def pay() -> Paid:
        return Paid(asdict(_run(task, environment, check, revision, example)))

    return CheckRun(**task.call(CallKind.AGENT, request, repeat, pay))


def first_failure(
    task: TaskRun, environment: Environment, check: FrozenCheck, revision: str, runs: int
) -> str | None:
    """The error of the first of so many runs that fails."""
    results = (run_check(task, environment, check, revision, repeat) for repeat in range(runs))
    return next((result.error for result in results if not result.passed), None)


def _run(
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
    """An exit code is not enough: code that calls exit(0) half way has not passed."""
    for line in reversed(transcript.lines):
        if line.startswith(_MARK):
            with suppress(ValueError, TypeError, KeyError):
                report = json.loads(line.removeprefix(_MARK))
                if report["passed"] is True:
                    return CheckRun(passed=True)
                files = list(map(str, report["files"]))
                return CheckRun(False, bool(report["loaded"]), str(report["error"]), files=files)
    return CheckRun(False, transcript.exit_code is None, f"It {transcript.ending}, unfinished.")
