"""Draft pull requests for selected improvements."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from app.core.encryption import encrypt
from app.domain.agents import Agent
from app.domain.improvements import Improvement, PullRequestPlan, plan_pull_request, token_for
from app.domain.tasks import PULL_REQUEST, Limits, PullRequestInput, Task, submit
from app.operations.operation import Context, operation
from schemas.delivery import OpenPullRequestSchema, PullRequestPlanSchema, PullRequestQuerySchema
from schemas.tasks import TaskSchema


@operation(
    "GET /api/improvements/{improvement_id}/pull-request",
    request=PullRequestQuerySchema,
    reply=PullRequestPlanSchema,
)
def preview_pull_request(context: Context, improvement_id: UUID, **options: Any) -> PullRequestPlan:
    """Show where a selected improvement's pull request would go, and its text. Nothing is sent."""
    return plan_pull_request(context.session, _input(context, improvement_id, options))


@operation(
    "POST /api/improvements/{improvement_id}/pull-request",
    request=OpenPullRequestSchema,
    reply=TaskSchema,
    status=202,
)
def create_pull_request(
    context: Context, improvement_id: UUID, token: str | None, **options: Any
) -> Task:
    """Start a task that pushes a selected improvement, and opens a draft pull request for it.

    It works with GitHub and GitLab, and merges nothing. Asking again opens no second one.
    """
    task_input = _input(context, improvement_id, options)
    plan = plan_pull_request(context.session, task_input)
    if token:
        task_input = replace(task_input, encrypted_token=encrypt(token))
    else:
        token_for(context.session, plan)
    return submit(context.session, PULL_REQUEST, task_input, Limits(), auto_resume=True)


def _input(context: Context, improvement_id: UUID, options: dict[str, Any]) -> PullRequestInput:
    agent = Agent.get(context.session, Improvement.get(context.session, improvement_id).agent_id)
    return PullRequestInput(agent.project_id, agent.id, improvement_id, **options)
