"""Records attempts."""

from typing import Protocol
from uuid import UUID, uuid5

from app.domain.changes.models import Attempt
from app.domain.tasks import TaskRun


class AttemptStore(Protocol):
    def save(self, attempt: Attempt) -> None:
        """Gives it its id. Saving the same number again replaces it."""


class TaskAttempts:
    def __init__(self, run: TaskRun, evaluator_id: UUID, setting: str) -> None:
        self._run, self._evaluator_id, self._setting = run, evaluator_id, setting

    def save(self, attempt: Attempt) -> None:
        attempt.id = uuid5(self._run.id, str(attempt.number))
        attempt.task_id = self._run.id
        attempt.evaluator_id, attempt.setting = self._evaluator_id, self._setting
        with self._run.fenced() as session:
            session.merge(attempt)
