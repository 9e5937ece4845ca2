"""What an agent's judge grades by, and how a person changes that."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain import rubrics
from app.domain.agents import Agent
from app.domain.improvements import JudgeCheck, judge_check
from app.domain.rubrics import GradedRun, Rubric
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.rubrics import (
    GradedRunPageSchema,
    GradedRunSchema,
    RolloutReviewSchema,
    RubricEditSchema,
    RubricPageSchema,
    RubricSchema,
)

_OF_AGENT = "/api/agents/{agent_id}/rubrics"


@dataclass(frozen=True)
class CheckedRubric:
    """A rubric, with its judge's agreement with people."""

    rubric: Rubric
    check: JudgeCheck


@operation(f"GET {_OF_AGENT}", request=PageQuerySchema, reply=RubricPageSchema)
def list_rubrics(context: Context, agent_id: UUID, **paging: Any) -> Page[CheckedRubric]:
    """List the versions of an agent's rubric, newest first, each with its judge's agreement."""
    of_agent = Rubric.agent_id == Agent.get(context.session, agent_id).id
    found = page(context.session, Rubric, of_agent, newest_first=True, **paging)
    return found.shown_as(partial(_checked, context.session))


@operation(f"POST {_OF_AGENT}", request=RubricEditSchema, reply=RubricSchema, status=201)
def edit_rubric(context: Context, agent_id: UUID, criteria: list[str]) -> CheckedRubric:
    """Store a new version of an agent's rubric, which Go uses from now on.

    Earlier verdicts keep their version. No person has checked the judge with the new one.
    """
    rubric = rubrics.edit_rubric(context.session, agent_id, criteria, context.caller.name)
    return _checked(context.session, rubric)


@operation("GET /api/rubrics/{rubric_id}/runs", request=PageQuerySchema, reply=GradedRunPageSchema)
def list_graded_runs(
    context: Context, rubric_id: UUID, limit: int, cursor: str | None
) -> Page[GradedRun]:
    """List how the judge graded runs of training cases by a rubric, to tune it by."""
    rubric, offset = Rubric.get(context.session, rubric_id), int(cursor or 0)
    found = rubrics.graded_runs(context.session, rubric, offset, limit + 1)
    return Page(found[:limit], str(offset + limit) if found[limit:] else None)


@operation(
    "POST /api/rollouts/{rollout_id}/review", request=RolloutReviewSchema, reply=GradedRunSchema
)
def review_rollout(
    context: Context, rollout_id: UUID, is_good: bool, note: str | None
) -> GradedRun:
    """Say whether a run of a training case was good. A run of any other case is refused.

    Where that disputes the judge's grade, the next Go revises the rubric that it drafted.
    """
    return rubrics.review_rollout(context.session, rollout_id, is_good, note, context.caller.name)


def _checked(session: Session, rubric: Rubric) -> CheckedRubric:
    return CheckedRubric(rubric, judge_check(session, rubric.agent_id, rubric.text, rubric.judge))
