"""Reviewing a dataset's answers as text, as a person reads and types them."""

import json
from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import select

from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.core.text import as_text
from app.domain.datasets import Case, Dataset, accept_labels
from app.operations.operation import Context, operation
from schemas.answer_review import AnswerReviewSchema
from schemas.datasets import DatasetSchema


@operation(
    "POST /api/datasets/{dataset_id}/review",
    request=AnswerReviewSchema,
    reply=DatasetSchema,
    status=201,
)
def review_answers(
    context: Context, dataset_id: UUID, answers: dict[str, str], add_to: UUID | None
) -> Dataset:
    """Accept answers that are given as text, which makes a new dataset.

    As accept_answers, but each answer keeps the type of the one that its case shows.
    """
    session = context.session
    dataset = Dataset.get(session, dataset_id)
    typed = {UUID(case_id): text for case_id, text in answers.items() if text.strip()}
    if not typed:
        raise InvalidInput("Every answer is empty, so there is nothing to accept.")
    named = select(Case).where(Case.dataset_id == dataset.id, Case.id.in_(typed))
    labels = typed | {case.id: _label(case, typed[case.id]) for case in session.scalars(named)}
    base = Dataset.get(session, add_to) if add_to else None
    return accept_labels(session, dataset, labels, context.caller.name, base)


def _label(case: Case, typed: str) -> Any:
    shown = case.shown_answer
    text = typed.replace("\r\n", "\n")
    if shown is not None and text.strip() == as_text(shown).replace("\r\n", "\n").strip():
        return shown
    if shown is None or isinstance(shown, str):
        return text
    try:
        check_depth(value := json.loads(text))
        # It refuses NaN, which the parser takes and Postgres does not.
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        value = None
    if value is None:
        raise ValidationError({"answers": {str(case.id): ["Must be JSON, as the answer was."]}})
    return value
