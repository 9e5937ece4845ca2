"""The limit on a project's evidence."""

import math
from uuid import UUID

from sqlalchemy import bindparam, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from app.core.errors import Unavailable
from app.core.next_steps import NextStep
from app.domain.notifications import raise_alert
from app.domain.projects import Project
from app.domain.traces.models import DEFAULT_BUDGET_BYTES, EvidenceBudget
from app.domain.traces.rows import query

_LOCK = (
    select(EvidenceBudget)
    .where(EvidenceBudget.project_id == bindparam("project"))
    .with_for_update()
    .execution_options(populate_existing=True)
)
_SPEND = "UPDATE evidence_budgets SET used_bytes = %(used)s WHERE project_id = %(project)s"


class EvidenceBudgetFull(Unavailable):
    """A refusal to store a batch. Nothing of it was stored, and the transaction is usable."""

    retry_after_seconds = 60


def budget_of(session: Session, project_id: UUID) -> EvidenceBudget:
    """Return a project's evidence budget, without locking it."""
    stored = session.get(EvidenceBudget, project_id)
    return stored or EvidenceBudget(
        project_id=project_id, budget_bytes=DEFAULT_BUDGET_BYTES, used_bytes=0
    )


def full_projects(session: Session) -> list[str]:
    """Return the names of the projects that have reached their budget."""
    full = (
        select(Project.name)
        .join(EvidenceBudget)
        .where(EvidenceBudget.used_bytes >= EvidenceBudget.budget_bytes)
    )
    return list(session.scalars(full.order_by(Project.name)))


def lock_evidence(session: Session, project_id: UUID) -> EvidenceBudget:
    """Lock a project's evidence against other writers until the commit, and return its budget."""
    budget = session.scalar(_LOCK, {"project": project_id})
    if budget is None:
        Project.get(session, project_id)
        session.execute(
            insert(EvidenceBudget).values(project_id=project_id).on_conflict_do_nothing()
        )
        return lock_evidence(session, project_id)
    return budget


def budget_problem(budget: EvidenceBudget) -> str | None:
    """Return what to tell the user if the budget is full, or else None."""
    if not budget.is_full:
        return None
    doubled = math.ceil(2 * budget.used_bytes / 2**30)
    more = NextStep.RAISE_STORAGE_BUDGET.link(
        "Raise it", project_id=budget.project_id, size=f"{doubled}GiB"
    )
    delete = NextStep.DELETE_TRACES.link("delete old traces", project_id=budget.project_id)
    return (
        f"The project has reached its storage budget of {budget.budget_bytes:,} bytes, so no more "
        f"traces are taken. {more}, or {delete}."
    )


def alert_if_full(session: Session, project_id: UUID) -> None:
    """Raise an alert if the budget is full, since exporters tell nobody of a refusal."""
    budget = budget_of(session, project_id)
    if problem := budget_problem(budget):
        raise_alert(
            session,
            key=f"evidence_budget:{project_id}:{budget.used_bytes}",
            kind="evidence_budget",
            title=f"Traces of {Project.get(session, project_id).name} are being refused",
            text=problem,
            project_id=project_id,
            path=f"/projects/{project_id}/storage",
        )


def require_room(budget: EvidenceBudget) -> None:
    """Raise EvidenceBudgetFull if the budget is full."""
    if problem := budget_problem(budget):
        raise EvidenceBudgetFull(problem)


def spend(session: Session, budget: EvidenceBudget, added_bytes: int) -> None:
    """Add bytes to a budget's use. The batch that reaches the limit is still taken whole."""
    if added_bytes > 0:
        require_room(budget)
    count_bytes(session, budget, added_bytes)


def count_bytes(session: Session, budget: EvidenceBudget, added_bytes: int) -> None:
    """Add bytes to a budget's use, even if it is full."""
    if added_bytes:
        # Past the ORM, whose flush takes as long as storing a dozen spans.
        set_committed_value(budget, "used_bytes", budget.used_bytes + added_bytes)
        query(session, _SPEND, used=budget.used_bytes, project=budget.project_id)
