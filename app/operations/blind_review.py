"""A person's blind review of the holdout pairs on which a judge found a gain."""

from uuid import UUID

from app.core.database import Json
from app.domain import improvements
from app.domain.access import Scope
from app.domain.improvements import Improvement
from app.operations.operation import Context, operation
from schemas.blind_review import (
    NextPairSchema,
    PairChoiceSchema,
    PairNumberSchema,
    ReviewStateSchema,
)

_REVIEW = "/api/improvements/{improvement_id}/review"


@operation(f"POST {_REVIEW}", reply=ReviewStateSchema)
def start_blind_review(context: Context, improvement_id: UUID) -> Improvement:
    """Start a person's blind review of an improvement. Starting it again changes nothing.

    Every step of it needs an admin key, and MCP is refused: the pairs are holdout cases, and the
    choices must be a person's. The improvement's `review` shows the result to all.
    """
    improvement = _locked(context, improvement_id)
    improvements.start_review(context.session, improvement)
    return improvement


@operation(f"GET {_REVIEW}/next", reply=NextPairSchema, scope=Scope.ADMIN)
def get_next_pair(context: Context, improvement_id: UUID) -> Json:
    """Show the pair to review now. Nothing in it says which side is the candidate's."""
    context.caller.require_holdout()
    improvement = Improvement.get(context.session, improvement_id)
    return {"pair": improvements.next_pair(context.session, improvement)}


@operation(f"POST {_REVIEW}/choices", request=PairChoiceSchema, reply=ReviewStateSchema)
def review_pair(context: Context, improvement_id: UUID, number: int, better: str) -> Improvement:
    """Record which side of the current pair is better. Each tenth choice corrects the gain."""
    improvement = _locked(context, improvement_id)
    improvements.choose_side(context.session, improvement, number, better, context.caller.name)
    return improvement


@operation(f"POST {_REVIEW}/undo", request=PairNumberSchema, reply=ReviewStateSchema)
def undo_pair_review(context: Context, improvement_id: UUID, number: int) -> Improvement:
    """Take back the last choice, so that its pair is shown again."""
    improvement = _locked(context, improvement_id)
    improvements.undo_choice(context.session, improvement, number)
    return improvement


def _locked(context: Context, improvement_id: UUID) -> Improvement:
    context.caller.require_holdout()
    return Improvement.get(context.session, improvement_id, lock=True)
