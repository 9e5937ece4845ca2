"""Making an agent better."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.core.errors import Conflict, InvalidInput
from app.domain.agents import Agent
from app.domain.datasets import Dataset
from app.domain.tasks import OPTIMIZE, GoInput, Limits, Task, submit
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from schemas.agents import GoSchema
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
    """
    agent = Agent.get(context.session, agent_id)
    if agent.excluded:
        raise Conflict(f"{agent.name} is excluded. Include it again first.")
    if dataset_id and Dataset.get(context.session, dataset_id).project_id != agent.project_id:
        raise InvalidInput("That dataset belongs to another project.")
    task_input = GoInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        dataset_id=dataset_id,
        brain=sealed_brain(brain),
        **options,
    )
    return submit(context.session, OPTIMIZE, task_input, Limits(**limits), auto_resume)
