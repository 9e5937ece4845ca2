"""What every part of a Fix works with."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from app.core.text import shorten
from app.domain.changes import AgentCode, AttemptLog, TaskAttempts
from app.domain.evaluation import CheckRun, Example, run_check
from app.domain.execution import Environment
from app.domain.memory import Recalled
from app.domain.regressions import FrozenCheck
from app.domain.repairs.bugs import Bug
from app.domain.secrets import NO_CUSTOMER_WORDS, CustomerWords, Masker
from app.domain.tasks import FixInput, MeteredBrain, TaskRun

_LONGEST_REASON = 4000


class NotFixed(Exception):
    """Ends a Fix as not verified, which is a result and no failure of the task."""


class NeedsSetup(Exception):
    """The project's code lacks a module. Its text is the command that may install it."""


@dataclass
class RepairContext:
    """The task, bug, code and brain of one Fix."""

    task: TaskRun[FixInput]
    agent_id: UUID
    bug: Bug
    code: AgentCode
    brain: MeteredBrain
    lessons: Recalled
    mask: Masker
    notes: list[str]
    # Of the bug's traces and the project's cases. Lessons leave them out.
    customer_words: CustomerWords = NO_CUSTOMER_WORDS

    @cached_property
    def log(self) -> AttemptLog:
        """The attempts at a check and at a repair."""
        store = TaskAttempts(self.task)
        return AttemptLog(
            self.baseline, store, lambda text: shorten(self.mask(text), _LONGEST_REASON)
        )

    @property
    def environment(self) -> Environment:
        """Where the agent's code runs."""
        return self.code.environment

    @property
    def baseline(self) -> str:
        """The revision that has the bug."""
        return self.code.source.base.revision


def runs_of(
    context: RepairContext,
    check: FrozenCheck,
    revision: str,
    repeats: range,
    stage: str,
    example: Example = Example.FAILS,
) -> Iterator[CheckRun]:
    """Yield runs of a check, and report progress. Each is made when it is asked for."""
    for done, repeat in enumerate(repeats):
        context.task.report(stage, done, len(repeats))
        yield run_check(context.task, context.environment, check, revision, repeat, example)
