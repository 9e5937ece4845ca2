"""Choosing a verified change, and taking it."""

from uuid import UUID

from app.domain.improvements import Improvement, deliver_branch, selection
from app.operations.operation import Context, operation
from schemas.history import BranchSchema
from schemas.improvements import ImprovementSchema


@operation("POST /api/improvements/{improvement_id}/select", reply=ImprovementSchema)
def select_improvement(context: Context, improvement_id: UUID) -> Improvement:
    """Record that a person chose a verified improvement. It changes no file, and deploys nothing.

    Then download its patch, or ask for a branch. Selecting it again changes nothing.
    """
    improvement = Improvement.get(context.session, improvement_id, lock=True)
    selection.select_improvement(improvement, context.caller.name)
    return improvement


@operation(
    "POST /api/improvements/{improvement_id}/branch", request=BranchSchema, reply=ImprovementSchema
)
def create_branch(context: Context, improvement_id: UUID, name: str | None) -> Improvement:
    """Add a branch with a selected improvement's tested commit to the project's repository.

    The working tree, index, HEAD and other branches stay as they are, and nothing is pushed. A
    project from a URL or without git takes the patch instead.
    """
    improvement = Improvement.get(context.session, improvement_id, lock=True)
    deliver_branch(context.session, improvement, name)
    return improvement
