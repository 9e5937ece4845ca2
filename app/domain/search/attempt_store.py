"""A task's attempts in Postgres."""

from collections.abc import Sequence
from uuid import UUID, uuid5

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.domain.evaluation import Evaluator
from app.domain.search.models import Attempt
from app.domain.tasks import Task, TaskRun


class TaskAttempts:
    def __init__(self, run: TaskRun, evaluator_id: UUID, setting: str) -> None:
        self._run, self._evaluator_id, self._setting = run, evaluator_id, setting

    def save(self, attempt: Attempt) -> None:
        attempt.id = uuid5(self._run.id, str(attempt.number))
        attempt.task_id = self._run.id
        attempt.evaluator_id, attempt.setting = self._evaluator_id, self._setting
        with self._run.fenced() as session:
            session.merge(attempt)


def finished_searches(session: Session, setting: str) -> list[UUID]:
    """A task that can still be resumed may rewrite its attempts, so it is left out."""
    in_setting = select(Attempt.task_id).where(Attempt.setting == setting)
    return list(
        session.scalars(
            select(Task.id).where(Task.id.in_(in_setting), Task.finished_at.isnot(None))
        )
    )


def forget_attempts(session: Session, dataset_id: UUID) -> None:
    """Keep later searches from trusting what was measured on the dataset's former splits."""
    evaluators = select(Evaluator.id).where(Evaluator.dataset_id == dataset_id)
    session.execute(
        update(Attempt).where(Attempt.evaluator_id.in_(evaluators)).values(setting=None)
    )


def attempts_of(session: Session, task_ids: Sequence[UUID]) -> list[Attempt]:
    query = select(Attempt).where(Attempt.task_id.in_(task_ids)).options(undefer(Attempt.replay))
    return list(session.scalars(query.order_by(Attempt.position)))
