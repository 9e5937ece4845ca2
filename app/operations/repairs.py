"""Repairing a bug, and the regression checks that keep it from coming back."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.domain.agents import Agent
from app.domain.issues import require_own_issue
from app.domain.preferences import stored_brain
from app.domain.regressions import RegressionCheck, retire_regression_check
from app.domain.repairs import brain_for, require_repairable
from app.domain.tasks import FIX, FixInput, Limits, Task, submit
from app.domain.traces import cite, trace_named
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.repairs import (
    CheckPageSchema,
    CheckQuerySchema,
    FixSchema,
    RegressionCheckSchema,
    RetireSchema,
)
from schemas.tasks import TaskSchema


@operation("POST /api/agents/{agent_id}/fix", request=FixSchema, reply=TaskSchema, status=202)
def fix(
    context: Context,
    agent_id: UUID,
    issue_id: UUID | None,
    trace_id: str | None,
    limits: Json,
    auto_resume: bool,
    brain: BrainFields | None,
    **options: Any,
) -> Task:
    """Start a task that reproduces a bug with a regression check, and tries up to three repairs.

    Give exactly one of issue_id, trace_id and description. The task's result says whether a repair
    was verified, and names its improvement. It changes nothing in the project.
    """
    session = context.session
    agent = Agent.get(session, agent_id)
    require_repairable(session, agent)
    if issue_id:
        require_own_issue(session, agent, issue_id)
    if trace_id:
        trace_id = trace_named(session, agent.project_id, trace_id).trace_id
    sealed = sealed_brain(brain) if brain else stored_brain(session)
    brain_for(sealed, agent)
    task_input = FixInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        issue_id=issue_id,
        trace_id=trace_id,
        brain=sealed,
        **options,
    )
    task = submit(session, FIX, task_input, Limits(**limits), auto_resume)
    if trace_id:
        cite(session, agent.project_id, task, [trace_id])
    return task


@operation("GET /api/agents/{agent_id}/checks", request=CheckQuerySchema, reply=CheckPageSchema)
def list_checks(
    context: Context, agent_id: UUID, retired: bool | None, **paging: Any
) -> Page[RegressionCheck]:
    """List the regression checks that Fix froze for an agent, newest first.

    Go and Fix refuse a change that fails one, unless it is retired or the baseline fails it too.
    """
    conditions = [RegressionCheck.agent_id == Agent.get(context.session, agent_id).id]
    if retired is not None:
        conditions.append(RegressionCheck.retired_at.is_not(None) == retired)
    return page(context.session, RegressionCheck, *conditions, newest_first=True, **paging)


@operation("GET /api/checks/{check_id}", reply=RegressionCheckSchema)
def get_check(context: Context, check_id: UUID) -> RegressionCheck:
    """Show a regression check, with its code and the command that runs it."""
    return RegressionCheck.get(context.session, check_id)


@operation("POST /api/checks/{check_id}/retire", request=RetireSchema, reply=RegressionCheckSchema)
def retire_check(context: Context, check_id: UUID, reason: str | None) -> RegressionCheck:
    """Stop a regression check from guarding later tasks, as when what it demands is outdated."""
    return retire_regression_check(context.session, check_id, context.caller.name, reason)
