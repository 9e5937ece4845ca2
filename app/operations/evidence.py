"""How much evidence a project holds, and what is missing from it."""

from datetime import datetime
from typing import Any
from uuid import UUID

from app.core.database import Json
from app.domain.issues import drop_deleted_occurrences
from app.domain.projects import Project
from app.domain.traces import (
    Deletion,
    EvidenceBudget,
    Gap,
    budget_of,
    budget_problem,
    delete_before,
    lock_evidence,
)
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.evidence import (
    BudgetSchema,
    DeleteEvidenceSchema,
    DeletionSchema,
    EvidenceSchema,
    GapPageSchema,
)


@operation("GET /api/projects/{project_id}/evidence", reply=EvidenceSchema)
def get_evidence(context: Context, project_id: UUID) -> Json:
    """Show a project's storage budget, and how much of it is used."""
    return _described(budget_of(context.session, Project.get(context.session, project_id).id))


@operation("POST /api/projects/{project_id}/evidence", request=BudgetSchema, reply=EvidenceSchema)
def set_evidence_budget(context: Context, project_id: UUID, budget_bytes: int) -> Json:
    """Set a project's storage budget. A lower one deletes nothing."""
    budget = lock_evidence(context.session, project_id)
    budget.budget_bytes = budget_bytes
    return _described(budget)


@operation(
    "GET /api/projects/{project_id}/evidence/gaps", request=PageQuerySchema, reply=GapPageSchema
)
def list_evidence_gaps(context: Context, project_id: UUID, **paging: Any) -> Page[Gap]:
    """List the periods whose traces were refused or deleted, the latest record first."""
    project = Project.get(context.session, project_id)
    return page(context.session, Gap, Gap.project_id == project.id, newest_first=True, **paging)


@operation(
    "POST /api/projects/{project_id}/evidence/delete",
    request=DeleteEvidenceSchema,
    reply=DeletionSchema,
)
def delete_evidence(
    context: Context, project_id: UUID, before: datetime, dry_run: bool
) -> Deletion:
    """Delete the traces that started before a time, but for those that a record cites."""
    deletion = delete_before(context.session, project_id, before, dry_run)
    if not dry_run:
        drop_deleted_occurrences(context.session, project_id)
    return deletion


def _described(budget: EvidenceBudget) -> Json:
    return {
        "budget_bytes": budget.budget_bytes,
        "used_bytes": budget.used_bytes,
        "state": "needs_attention" if budget.is_full else "ok",
        "problem": budget_problem(budget),
    }
