"""What every part of a Fix works with."""

from dataclasses import dataclass, field
from uuid import UUID, uuid5

from app.core.text import shorten, storable
from app.domain.changes import Attempt, AttemptStatus, Code
from app.domain.execution import Environment
from app.domain.memory import Recalled
from app.domain.repairs.bugs import Bug
from app.domain.secrets import Masker
from app.domain.tasks import MeteredBrain, TaskRun

_LONGEST_REASON = 4000


class NotFixed(Exception):
    """Ends a Fix as not verified. That is an answer, and no failure."""


class NeedsSetup(Exception):
    """The project's code lacks a module. Its text is the command that may install it."""


@dataclass
class RepairContext:
    task: TaskRun
    agent_id: UUID
    bug: Bug
    code: Code
    brain: MeteredBrain
    lessons: Recalled
    mask: Masker
    notes: list[str]
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def environment(self) -> Environment:
        return self.code.environment

    @property
    def baseline(self) -> str:
        return self.code.source.base.revision

    def new_attempt(self, proposer: str, summary: str) -> Attempt:
        """Its id follows from its number, so a resumed task writes the same row again."""
        number = len(self.attempts) + 1
        attempt = Attempt(
            id=uuid5(self.task.id, str(number)),
            task_id=self.task.id,
            number=number,
            proposer=proposer,
            summary=storable(self.mask(summary)),
            base_revision=self.baseline,
        )
        self.attempts.append(attempt)
        return attempt

    def settle(self, attempt: Attempt, status: AttemptStatus, reason: str) -> None:
        attempt.status = status
        attempt.reason = shorten(storable(self.mask(reason)), _LONGEST_REASON)
        with self.task.fenced() as session:
            session.merge(attempt)
