"""Making an agent better."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from app.core.database import Json, allow_long_pauses
from app.core.errors import Conflict, InvalidInput
from app.domain import drafting
from app.domain.agents import Agent
from app.domain.datasets import Dataset, is_deleted, with_corrections
from app.domain.drafting import grant_secrets
from app.domain.issues import require_own_issue
from app.domain.optimization import reverifying_input
from app.domain.tasks import OPTIMIZE, GoInput, Limits, Task, submit
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from schemas.agents import GoSchema, LimitsSchema, VerifyAgainSchema
from schemas.go_preview import GoPreviewQuerySchema, GoPreviewSchema
from schemas.tasks import TaskSchema


@operation("POST /api/agents/{agent_id}/go", request=GoSchema, reply=TaskSchema, status=202)
def go(
    context: Context,
    agent_id: UUID,
    limits: Json,
    auto_resume: bool,
    dataset_id: UUID | None,
    brain: BrainFields | None,
    **options: Any,
) -> Task:
    """Start a task that searches for a better version of an agent, and verifies it.

    The goal is quality, reliability (no crash or timeout), latency, cost, or custom (with its own
    scorer). It works on the project's committed HEAD, and changes nothing in the project. Follow
    the task until it ends: its result says `verified` or `not_verified`, and why.

    With `issue_id`, the cases come from the traces that show that issue, mixed with ordinary runs.
    """
    agent = Agent.get(context.session, agent_id)
    if agent.excluded:
        raise Conflict(f"{agent.name} is excluded. Include it again first.")
    dataset = Dataset.get(context.session, dataset_id) if dataset_id else None
    if dataset and dataset.project_id != agent.project_id:
        raise InvalidInput("That dataset belongs to another project.")
    if dataset and is_deleted(context.session, dataset):
        raise Conflict(f"The dataset {dataset.name} has been deleted. Restore it, or use another.")
    if options["issue_id"]:
        require_own_issue(context.session, agent, options["issue_id"])
    if options["env"]:
        grant_secrets(context.session, agent.id, options["env"])
    task_input = GoInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        dataset_id=with_corrections(context.session, dataset).id if dataset else None,
        brain=sealed_brain(brain),
        **options,
    )
    return submit(context.session, OPTIMIZE, task_input, Limits(**limits), auto_resume)


@operation("GET /api/agents/{agent_id}/plan", request=GoPreviewQuerySchema, reply=GoPreviewSchema)
def preview_go(context: Context, agent_id: UUID, goal: str) -> "drafting.GoPreview":
    """Show what a Go would do, what it would ask, and what it lacks.

    It reads the code as the last Detect found it, runs none of it, and calls no model. Questions
    that only a run can raise, such as for a refused key, are not among these.
    """
    limits = Limits(**LimitsSchema().load({}))
    return drafting.preview_go(context.session, Agent.get(context.session, agent_id), goal, limits)


@operation(
    "POST /api/improvements/{improvement_id}/verify",
    request=VerifyAgainSchema,
    reply=TaskSchema,
    status=202,
)
def verify_again(
    context: Context,
    improvement_id: UUID,
    limits: Json,
    auto_resume: bool,
    brain: BrainFields | None,
) -> Task:
    """Start a task that tests an improvement again, on traces that arrived after its search.

    Its cases must have come from traces. The result is a Go's, with a new improvement record.
    """
    allow_long_pauses(context.session)
    task_input = reverifying_input(context.session, improvement_id)
    task_input = replace(task_input, brain=sealed_brain(brain) or task_input.brain)
    return submit(context.session, OPTIMIZE, task_input, Limits(**limits), auto_resume)
