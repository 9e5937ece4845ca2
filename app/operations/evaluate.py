"""Scoring a revision, as in CI."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.core.errors import Conflict, InvalidInput
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.evaluation import Evaluator, current_evaluator
from app.domain.tasks import EVALUATE, EvaluateInput, Limits, Task, submit
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from schemas.evaluate import EvaluateSchema
from schemas.tasks import TaskSchema


@operation(
    "POST /api/agents/{agent_id}/evaluate", request=EvaluateSchema, reply=TaskSchema, status=202
)
def evaluate(
    context: Context,
    agent_id: UUID,
    evaluator_id: UUID | None,
    freeze_from: str | None,
    limits: Json,
    auto_resume: bool,
    brain: BrainFields | None,
    **options: Any,
) -> Task:
    """Start a task that scores a revision with the agent's frozen evaluator, and runs its checks.

    The result's `outcome` is passed, failed, or inconclusive when too many cases stay unscored.
    It leaves the holdout closed, so it verifies no improvement.
    """
    agent = Agent.get(context.session, agent_id)
    if evaluator_id and freeze_from:
        raise InvalidInput("Give an evaluator or a revision to freeze one from, and not both.")
    if evaluator_id and Evaluator.get(context.session, evaluator_id).agent_id != agent.id:
        raise InvalidInput("That evaluator belongs to another agent.")
    if not evaluator_id and not freeze_from:
        if latest := current_evaluator(context.session, agent.id):
            evaluator_id = latest.id
        elif not (freeze_from := options["against"]):
            raise Conflict(
                f"{agent.name} has no frozen evaluator yet. Run Go once, or name a revision whose "
                "cases and ratchet.toml you trust, to "
                f"{NextStep.EVALUATE.link('take the cases and scorer from', field='freeze_from')}."
            )
    task_input = EvaluateInput(
        project_id=agent.project_id,
        agent_id=agent.id,
        evaluator_id=evaluator_id,
        freeze_from=freeze_from,
        brain=sealed_brain(brain),
        **options,
    )
    return submit(context.session, EVALUATE, task_input, Limits(**limits), auto_resume)
