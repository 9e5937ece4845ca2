"""Assessing a project, and what to do next."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import InvalidInput, NotFound
from app.domain.agents import Agent
from app.domain.connections import connections_of
from app.domain.issues import Recommendation, recommend
from app.domain.production import recommend_for_regressions
from app.domain.projects import Project
from app.domain.tasks import ASSESS, AssessInput, Task, submit
from app.domain.traces import trace_keys, trace_named
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from app.operations.paging import Page, page_at
from schemas.assessment import (
    DEFAULT_DAYS,
    DEFAULT_PULL_LIMIT,
    LARGEST_LIMIT,
    AssessSchema,
    RecommendationPageSchema,
)
from schemas.common import PageQuerySchema
from schemas.tasks import TaskSchema


@operation(
    "POST /api/projects/{project_id}/assess", request=AssessSchema, reply=TaskSchema, status=202
)
def assess_project(
    context: Context,
    project_id: UUID,
    since: datetime | None,
    until: datetime | None,
    limit: int | None,
    agent_id: UUID | None,
    connection_id: UUID | None,
    trace_ids: list[str] | None,
    pull: bool,
    brain: BrainFields | None,
    auto_resume: bool,
    **options: Any,
) -> Task:
    """Start a task that finds issues in a project's code and traces, and fills in agents' settings.

    It needs no model. With one, it adds diagnoses. Assessing again duplicates nothing.
    """
    session = context.session
    project = Project.get(session, project_id)
    since = since or (until or clock.now()) - timedelta(days=DEFAULT_DAYS)
    if since >= clock.now():
        raise InvalidInput("The window begins in the future. Give an earlier `since`.")
    _require_own(session, project, agent_id)
    trace_ids = trace_ids and _whole_ids(session, project, trace_ids)
    connection_ids = [each.id for each in connections_of(session, project.id)]
    if connection_id and connection_id not in connection_ids:
        raise InvalidInput(f"{project.name} has no connection with the id {connection_id}.")
    pulled = [connection_id] if connection_id else connection_ids
    task_input = AssessInput(
        project.id,
        since,
        limit or LARGEST_LIMIT,
        pull_limit=limit or DEFAULT_PULL_LIMIT,
        until=until,
        agent_id=agent_id,
        trace_ids=trace_ids,
        connection_ids=pulled if pull and not trace_ids else [],
        brain=sealed_brain(brain),
        **options,
    )
    return submit(session, ASSESS, task_input, auto_resume=auto_resume)


@operation(
    "GET /api/projects/{project_id}/recommendations",
    request=PageQuerySchema,
    reply=RecommendationPageSchema,
)
def list_recommendations(
    context: Context, project_id: UUID, limit: int, cursor: str | None
) -> Page[Recommendation]:
    """List what to do next, the most pressing first, each with the request that does it.

    Regressions that a monitor found come before issues.
    """
    project = Project.get(context.session, project_id)
    regressions = recommend_for_regressions(context.session, project.id)
    ranked = [*regressions, *recommend(context.session, project.id)]
    return page_at(ranked, int(cursor or 0), limit)


def _require_own(session: Session, project: Project, agent_id: UUID | None) -> None:
    if agent_id:
        agent = Agent.get(session, agent_id)
        if agent.project_id != project.id:
            raise InvalidInput("That agent belongs to another project.")
        if not agent.active:
            raise InvalidInput(f"{agent.name} is excluded, or no longer in the project.")


def _whole_ids(session: Session, project: Project, given: list[str]) -> list[str]:
    stored = trace_keys(session, project.id, set(given))
    try:
        return [
            each if each in stored else trace_named(session, project.id, each).trace_id
            for each in given
        ]
    except NotFound as missing:
        raise InvalidInput(str(missing)) from None
