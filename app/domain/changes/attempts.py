"""Records the attempts of a search or a repair."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol
from uuid import UUID, uuid5

from app.core.text import shorten, storable
from app.domain.changes.models import Attempt, AttemptStatus
from app.domain.tasks import TaskRun

_LONGEST_SUMMARY = 1000


class AttemptStore(Protocol):
    """Where attempts are kept. The simulations keep them in memory."""

    def save(self, attempt: Attempt) -> None:
        """Store the attempt and give it its id. Saving the same number again replaces it."""


@dataclass(frozen=True)
class TaskAttempts:
    """Stores a task's attempts in Postgres. A repair has no evaluator and no setting."""

    task: TaskRun[Any]
    evaluator_id: UUID | None = None
    setting: str | None = None

    def save(self, attempt: Attempt) -> None:
        """Store the attempt. Its id follows from its number, so a resume writes the same row."""
        attempt.id, attempt.task_id = uuid5(self.task.id, str(attempt.number)), self.task.id
        attempt.evaluator_id, attempt.setting = self.evaluator_id, self.setting
        with self.task.fenced() as session:
            session.merge(attempt)


@dataclass
class AttemptLog:
    """The attempts to change one base revision, in order."""

    base_revision: str
    store: AttemptStore
    # Applied to each summary and reason, such as to mask secrets.
    clean: Callable[[str], str] = str
    attempts: list[Attempt] = field(default_factory=list)

    def add(self, proposer: str, summary: str) -> Attempt:
        """Return the next attempt. It is stored when it is settled."""
        attempt = Attempt(
            number=len(self.attempts) + 1,
            proposer=proposer,
            summary=storable(shorten(self.clean(summary), _LONGEST_SUMMARY)),
            base_revision=self.base_revision,
            validation_cases=0,
        )
        self.attempts.append(attempt)
        return attempt

    def settle(self, attempt: Attempt, status: AttemptStatus, reason: str) -> None:
        """Store what became of the attempt."""
        attempt.status, attempt.reason = status, storable(self.clean(reason))
        self.store.save(attempt)
