"""What searches tried, and what they proved."""

from typing import Any
from uuid import UUID

from app.domain.agents.models import Agent
from app.domain.improvements.models import Improvement
from app.domain.search.models import Attempt
from app.domain.tasks.models import Task
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.improvements import AttemptPageSchema, ImprovementPageSchema, ImprovementSchema


@operation("GET /api/tasks/{task_id}/attempts", request=PageQuerySchema, reply=AttemptPageSchema)
def list_attempts(context: Context, task_id: UUID, **paging: Any) -> Page[Attempt]:
    """List what a search tried, and why each attempt ended."""
    task = Task.get(context.session, task_id)
    return page(context.session, Attempt, Attempt.task_id == task.id, **paging)


@operation(
    "GET /api/agents/{agent_id}/improvements", request=PageQuerySchema, reply=ImprovementPageSchema
)
def list_improvements(context: Context, agent_id: UUID, **paging: Any) -> Page[Improvement]:
    """List an agent's finalists, verified or not, newest first."""
    of_agent = Improvement.agent_id == Agent.get(context.session, agent_id).id
    return page(context.session, Improvement, of_agent, newest_first=True, **paging)


@operation("GET /api/improvements/{improvement_id}", reply=ImprovementSchema)
def get_improvement(context: Context, improvement_id: UUID) -> Improvement:
    """Show an improvement, with its patch and its holdout result."""
    return Improvement.get(context.session, improvement_id)


@operation("GET /api/improvements/{improvement_id}/patch", reply=None)
def get_patch(context: Context, improvement_id: UUID) -> File:
    """Download an improvement's patch, byte for byte, for `git apply`."""
    improvement = Improvement.get(context.session, improvement_id)
    return File(f"{improvement.id}.patch", improvement.attempt.patch or b"")
