"""What searches tried, and what they proved."""

from typing import Any
from uuid import UUID

from sqlalchemy import Uuid, any_, literal
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.text import shorten
from app.domain.access import Scope
from app.domain.agents import Agent
from app.domain.changes import Attempt
from app.domain.datasets import Case
from app.domain.execution import NOT_RUN, combine_repeats, rollouts_by_id
from app.domain.improvements import Improvement
from app.domain.tasks import Task
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.improvements import (
    AttemptPageSchema,
    AttemptSchema,
    ComparedCasePageSchema,
    ComparedCaseQuerySchema,
    ImprovementPageSchema,
    ImprovementSchema,
)

_SHOWN_CHARACTERS = 1000


@operation("GET /api/tasks/{task_id}/attempts", request=PageQuerySchema, reply=AttemptPageSchema)
def list_attempts(context: Context, task_id: UUID, **paging: Any) -> Page[Attempt]:
    """List what a search tried, and why each attempt ended."""
    task = Task.get(context.session, task_id)
    return page(context.session, Attempt, Attempt.task_id == task.id, **paging)


@operation("GET /api/attempts/{attempt_id}", reply=AttemptSchema)
def get_attempt(context: Context, attempt_id: UUID) -> Attempt:
    """Show one attempt, with its patch and its means on validation."""
    return Attempt.get(context.session, attempt_id)


@operation(
    "GET /api/agents/{agent_id}/improvements", request=PageQuerySchema, reply=ImprovementPageSchema
)
def list_improvements(context: Context, agent_id: UUID, **paging: Any) -> Page[Improvement]:
    """List an agent's finalists, verified or not, and its repairs, newest first."""
    of_agent = Improvement.agent_id == Agent.get(context.session, agent_id).id
    return page(context.session, Improvement, of_agent, newest_first=True, **paging)


@operation("GET /api/improvements/{improvement_id}", reply=ImprovementSchema)
def get_improvement(context: Context, improvement_id: UUID) -> Improvement:
    """Show an improvement, with its patch and its holdout result.

    `holdout` counts the cases that it won and lost. `trade_off` puts its quality, latency and cost
    beside those of the baseline and the other finalists.
    """
    return Improvement.get(context.session, improvement_id)


@operation(
    "GET /api/improvements/{improvement_id}/cases",
    request=ComparedCaseQuerySchema,
    reply=ComparedCasePageSchema,
    scope=Scope.ADMIN,
)
def list_compared_cases(
    context: Context, improvement_id: UUID, outcome: str | None, **paging: Any
) -> Page[Json]:
    """List the holdout cases that a finalist won, lost or tied, with both sides' results.

    It needs an admin key, also on loopback. Never show these rows to a model that proposes changes.
    """
    context.caller.require_holdout()
    compared = Improvement.get(context.session, improvement_id).compared_cases
    ids = [UUID(case) for case, each in compared.items() if outcome in (None, each["outcome"])]
    found = page(context.session, Case, Case.id == any_(literal(ids, ARRAY(Uuid))), **paging)

    def shown(case: Case) -> Json:
        each = compared[str(case.id)]
        sides = {side: _side(context.session, each[side]) for side in ("baseline", "candidate")}
        return {"case_id": case.id, "input": case.input, "expected": case.expected, **each, **sides}

    return found.shown_as(shown)


def _side(session: Session, rollout_ids: list[str]) -> Json:
    runs = rollouts_by_id(session, map(UUID, rollout_ids))
    rollout = combine_repeats([runs[UUID(each)] for each in rollout_ids] or [NOT_RUN])
    return {
        **{
            name: getattr(rollout, name)
            for name in ("score", "reliability", "latency_ms", "cost_usd")
        },
        "output": rollout.text and shorten(rollout.text, _SHOWN_CHARACTERS),
        "error": rollout.error and shorten(rollout.error, _SHOWN_CHARACTERS),
        "rollout_id": rollout.id,
    }


@operation("GET /api/improvements/{improvement_id}/patch", reply=None)
def get_patch(context: Context, improvement_id: UUID) -> File:
    """Download an improvement's patch, byte for byte, for `git apply`."""
    improvement = Improvement.get(context.session, improvement_id)
    return File(f"{improvement.id}.patch", improvement.attempt.patch or b"")
