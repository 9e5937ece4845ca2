"""A project's own scoring command. It runs from the baseline, out of every candidate's reach."""

import json
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from posixpath import normpath

from app.conversations import amount
from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.text import mask, shorten
from app.domain.datasets import Case
from app.domain.evaluation.request_limit import RequestLimit
from app.domain.evaluation.scorers.assertions import failed_assertions
from app.domain.evaluation.scorers.grade import Grade, quoted
from app.domain.evaluation.scorers.json_text import read_json
from app.domain.execution import Environment, Rollout, conversation
from app.domain.projects import ProjectSource
from app.domain.tasks import CallKind, Paid, TaskRun
from app.integrations.runners import Command, OutputCapReached, Pipes

_OUTPUT_CAP = 8 * 2**20
_TRIES = 2


class ScoreCommand:
    """The scorer that runs `score_command`."""

    def __init__(self, task: TaskRun, environment: Environment, cleanup: ExitStack) -> None:
        self._task, self._environment, self._cleanup = task, environment, cleanup
        self._config = environment.config
        self._limit = RequestLimit(self._config.timeout)
        self._idle: list[Command] = []
        self._lending = threading.Lock()

    def __call__(self, case: Case, rollout: Rollout, second_try: bool) -> Grade:
        """Return the command's grade, running it again after a failure."""
        if failure := failed_assertions(case, rollout.output):
            return failure
        given = _given(case, rollout)
        request = [self._config.score_command, self._config.scorer_files, given]
        for attempt in range(_TRIES * second_try, _TRIES * (second_try + 1)):
            with self._limit.permit():
                grade = self._task.call(
                    CallKind.SCORER, request, attempt, lambda: self._pay(given), returns=Grade
                )
            if grade.score is not None:
                break
        return grade

    def _pay(self, given: Json) -> Paid[Grade]:
        with (
            self._own_command() as own,
            self._environment.metered(own, holds_tools=False) as command,
            self._limit.timing(),
        ):
            grade = self._run(command, given)
        self._environment.require_open()
        feedback = shorten(mask(grade.feedback, self._environment.secrets), 1000)
        return Paid(Grade(grade.score, feedback))

    def _run(self, command: Command, given: Json) -> Grade:
        pipes = Pipes(command, self._task.processes, _OUTPUT_CAP)
        deadline, last_line = time.monotonic() + self._config.timeout, b""
        try:
            pipes.send(json.dumps(given).encode() + b"\n")
            pipes.close_input()
            while (line := pipes.read_line(deadline)) is not None:
                last_line = line.strip() or last_line
        except OutputCapReached:
            return Grade(None, "The scoring command printed without end.")
        finally:
            pipes.close()
        if pipes.exit_code is None:
            return Grade(None, f"The scoring command ran for over {self._config.timeout:g} s.")
        if pipes.exit_code:
            said = "".join(f" {line.strip()}" for line in pipes.log.splitlines()[-1:])
            return Grade(None, f"The scoring command exited with code {pipes.exit_code}.{said}")
        return _grade_in(last_line.decode(errors="replace"))

    @contextmanager
    def _own_command(self) -> Iterator[Command]:
        """Lend the command in a folder where no other run of it writes meanwhile."""
        environment, base = self._environment, self._environment.source.base.revision
        with self._lending:
            if self._idle:
                command = self._idle.pop()
            else:
                worktree = environment.worktree(base, self._config.scorer_files)
                folder = self._cleanup.enter_context(worktree)
                command = environment.command(self._config.score_command or "", folder)
        try:
            yield command
        finally:
            self._idle.append(command)


def scripts_of(line: str, source: ProjectSource) -> dict[str, str]:
    """Return the committed text files that a command names, also as `python -m` modules."""
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InvalidInput(f"`score_command` cannot be read: {error}.") from None
    scripts = {}
    for path in (normpath(path) for word in words for path in (word, _module_file(word))):
        with suppress(InvalidInput, UnicodeDecodeError):
            if not path.startswith(("/", "..")) and (content := source.read(path)) is not None:
                scripts[path] = content.decode()
    return scripts


def _given(case: Case, rollout: Rollout) -> Json:
    """Return what the command reads. A key that has nothing to say is left out."""
    given = {"input": case.input, "expected": case.expected, "output": rollout.output}
    if case.also_accepted:
        given["also_accepted"] = case.also_accepted
    if case.expected_tools is not None:
        given["expected_tools"] = case.expected_tools
    if rollout.turns:
        given["turns"] = [{"user": turn.user, "reply": turn.reply} for turn in rollout.turns]
    if rollout.requests or rollout.reported_calls:
        given["tool_calls"] = [asdict(use) for use in rollout.tool_calls]
    if steps := rollout.steps:
        given["messages"] = [asdict(message) for message in conversation(steps)]
    return given


def _module_file(word: str) -> str:
    return word.replace(".", "/") + ".py"


def _grade_in(line: str) -> Grade:
    reply = read_json(line.lower() if line in ("True", "False") else line)
    fields = reply if isinstance(reply, dict) else {"score": reply}
    given = fields.get("score")
    score = float(given) if isinstance(given, bool) else amount(given)
    if score is None or score > 1:
        return Grade(
            None,
            f"The scoring command ended with {quoted(line)}, not with a number from 0 to 1 or "
            '{"score", "feedback"}.',
        )
    return Grade(score, str(fields.get("feedback") or f"The scoring command gave it {score:g}."))
