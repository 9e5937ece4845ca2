"""Stores the scores of rollouts several at a time, which saves a commit for each case."""

import threading
import time
from uuid import UUID

from app.core.outages import retry_on_outage
from app.domain.execution import Rollout, store_grades
from app.domain.tasks import TaskRun

_EVERY_SECONDS = 0.25


class PendingScores:
    """Scores that are not stored yet. A resumed task works out again those that were lost."""

    def __init__(self, task: TaskRun) -> None:
        self._task = task
        self._pending: list[tuple[Rollout, UUID, str]] = []
        self._stored_at = 0.0
        self._lock = threading.Lock()

    def add(self, scored: Rollout, case_id: UUID, revision: str) -> None:
        """Keep a score for the next `store`, from any thread."""
        with self._lock:
            self._pending.append((scored, case_id, revision))

    def store(self, at_once: bool = False) -> None:
        """Store the pending scores, unless that was done a moment ago and they can wait."""
        if not self._pending or (
            not at_once and time.monotonic() < self._stored_at + _EVERY_SECONDS
        ):
            return
        with self._lock:
            scores, self._pending = self._pending, []

        def commit() -> None:
            with self._task.fenced() as session:
                store_grades(session, scores)

        retry_on_outage(commit)
        self._stored_at = time.monotonic()
