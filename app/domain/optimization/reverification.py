"""Prepares a Go that verifies an earlier improvement again, on traces that have arrived since."""

from dataclasses import replace
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.errors import Conflict, InvalidInput
from app.core.typed_json import from_json
from app.domain.datasets import Dataset, with_fresh_holdout
from app.domain.evaluation import Evaluator, require_enough_cases
from app.domain.improvements import Improvement
from app.domain.tasks import GoInput, Task
from schemas.verdicts import ReviewOutcome


def reverifying_input(session: Session, improvement_id: UUID) -> GoInput:
    """Store the fresh holdout, and return the input of a Go that tests only this improvement."""
    improvement = Improvement.get(session, improvement_id)
    attempt, review = improvement.attempt, improvement.review
    if review and review.outcome is ReviewOutcome.REFUTED:
        raise Conflict(
            "Blind reviews have ruled out its gain, and more of the same scores cannot undo that. "
            "Correct the rubric or the expected answers, and run Go again."
        )
    if attempt.evaluator_id is None:
        raise InvalidInput("A repair has a regression check, and no holdout.")
    evaluator = Evaluator.get(session, attempt.evaluator_id)
    drawn = (evaluator.draft and evaluator.draft.labels_of) or evaluator.dataset_id
    require_enough_cases(session, fresh := with_fresh_holdout(session, Dataset.get(session, drawn)))
    first = from_json(Task.get(session, attempt.task_id).input, GoInput)
    return replace(first, dataset_id=fresh.id, improvement_id=improvement_id)
