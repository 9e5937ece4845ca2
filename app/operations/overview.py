"""Where to start: what waits for a person, and how agents and projects stand."""

from typing import Any
from uuid import UUID

from app.core import clock
from app.core.database import Json
from app.core.settings import settings
from app.domain.notifications import public_link
from app.domain.overview import (
    Needs,
    ProjectSummary,
    SetupStatus,
    agent_summaries,
    find_needs,
    last_detection,
    project_summaries,
    recent_health,
    setup_status,
)
from app.domain.preferences import Preferences
from app.domain.projects import Project
from app.operations.operation import Context, operation
from app.operations.paging import Page, page, page_at
from schemas.common import PageQuerySchema
from schemas.overview import (
    AddressesSchema,
    AgentSummaryPageSchema,
    DetectionSchema,
    NeedsQuerySchema,
    NeedsSchema,
    ProjectSummaryPageSchema,
    SetupSchema,
)


@operation("GET /api/needs", request=NeedsQuerySchema, reply=NeedsSchema)
def list_needs(context: Context, limit: int) -> Needs:
    """List what waits for a person now, the most pressing first, each with its next operations.

    That is questions, interrupted tasks, regressions, proposals, monitors and channels in trouble,
    verified improvements that nobody has selected, and other unread alerts whose cause lasts.
    """
    return find_needs(context.session, limit)


@operation("GET /api/overview/agents", request=PageQuerySchema, reply=AgentSummaryPageSchema)
def list_agent_summaries(context: Context, limit: int, cursor: str | None) -> Json:
    """List the agents of all projects with their health and open issues, the worst first."""
    health = recent_health(context.session)
    found = page_at(agent_summaries(context.session, health), int(cursor or 0), limit)
    return vars(found) | {"as_of": health.as_of, "problem": health.problem}


@operation("GET /api/overview/projects", request=PageQuerySchema, reply=ProjectSummaryPageSchema)
def list_project_summaries(context: Context, **paging: Any) -> Page[ProjectSummary]:
    """List projects with their number of agents and open issues, storage and connections."""
    found = page(context.session, Project, **paging)
    items = project_summaries(context.session, found.items)
    return Page(items, found.next_cursor)


@operation("GET /api/projects/{project_id}/detection", reply=DetectionSchema)
def get_detection(context: Context, project_id: UUID) -> Json:
    """Show the last task that detected a project's agents, with the files that it skipped."""
    return {"task": last_detection(context.session, Project.get(context.session, project_id).id)}


@operation("GET /api/setup", reply=SetupSchema)
def get_setup(context: Context) -> SetupStatus:
    """Show how far the install is on the way to a first Go: a project, its agents and a model."""
    return setup_status(context.session)


@operation("POST /api/setup/dismiss", reply=SetupSchema)
def dismiss_setup(context: Context) -> SetupStatus:
    """Take the first steps off the web admin's home page."""
    Preferences.lock(context.session).setup_dismissed_at = clock.now()
    return setup_status(context.session)


@operation("GET /api/addresses", reply=AddressesSchema)
def get_addresses(context: Context) -> Json:
    """Show where the service and Flower are reached."""
    flower_url = public_link("/flower") if settings().flower_url else None
    return {"public_url": settings().public_url, "flower_url": flower_url}
