"""The approval loop's cycles, and the health that they act on."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import NotFound, Unavailable
from app.core.settings import settings
from app.domain import approvals
from app.domain.approvals import (
    Cycle,
    HealthRecord,
    Proposal,
    ProposalOutcome,
    ProposalState,
    count_by_status,
    current_health,
)
from app.domain.prompts import slugify
from app.domain.tasks import Task
from app.integrations.brains import BrainFields, sealed_brain
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.approvals import (
    AgentHealthPageSchema,
    CyclePageSchema,
    CycleSchema,
    HealthQuerySchema,
    LoopStatsQuerySchema,
    LoopStatsSchema,
    StartCycleSchema,
)
from schemas.common import PageQuerySchema
from schemas.tasks import TaskSchema

_COMPANIONS = ("trace", "learn", "nexus", "prompts", "relay")


@operation("POST /api/cycle", request=StartCycleSchema, reply=TaskSchema, status=202)
def start_cycle(context: Context, brain: BrainFields | None) -> Task:
    """Run a cycle now: read health, escalate, follow up, and propose prompts for low rewards.

    It makes no prompt active, and its task waits up to 10 minutes for offline tests. It runs
    also with CYCLE_ENABLED=false.
    """
    return approvals.start_cycle(context.session, sealed_brain(brain))


@operation("GET /api/cycles", request=PageQuerySchema, reply=CyclePageSchema)
def list_cycles(context: Context, **paging: Any) -> Page[Cycle]:
    """List cycles, newest first, each with what it found, what it did and what failed."""
    return page(context.session, Cycle, newest_first=True, **paging)


@operation("GET /api/cycles/{cycle_id}", reply=CycleSchema)
def get_cycle(context: Context, cycle_id: UUID) -> Cycle:
    """Show one cycle."""
    return Cycle.get(context.session, cycle_id)


@operation(
    "GET /api/cycles/{cycle_id}/health", request=PageQuerySchema, reply=AgentHealthPageSchema
)
def list_cycle_health(context: Context, cycle_id: UUID, **paging: Any) -> Page[HealthRecord]:
    """List the health that a cycle recorded, of each agent that had events."""
    cycle = Cycle.get(context.session, cycle_id)
    return page(context.session, HealthRecord, HealthRecord.cycle_id == cycle.id, **paging)


@operation("GET /api/health/agents", request=HealthQuerySchema, reply=AgentHealthPageSchema)
def list_health(
    context: Context, agent: str | None, status: str | None, limit: int, cursor: str | None
) -> Json:
    """List each agent's mean reward, error rate and status over the last 24 hours, by slug.

    The status is `unknown` with too few rewards, unless errors make it `critical`.
    """
    found = [
        health
        for health in current_health(context.session)
        if health.agent > (cursor or "")
        and (not status or health.status == status)
        and (not agent or health.agent in (agent, slugify(agent)))
    ]
    more = len(found) > limit
    return {"items": found[:limit], "next_cursor": found[limit - 1].agent if more else None}


@operation("GET /api/stats", request=LoopStatsQuerySchema, reply=LoopStatsSchema)
def get_loop_stats(context: Context, with_health: bool) -> Json:
    """Sum up the approval loop: agents, proposals, outcomes, cycles and settings."""
    session, agents = context.session, None
    with suppress(Unavailable, NotFound):
        agents = count_by_status(current_health(session)) if with_health else None
    return {
        "agents": agents,
        "proposals": dict.fromkeys(ProposalState, 0) | _proposals_by(session, Proposal.state),
        "outcomes": dict.fromkeys(ProposalOutcome, 0) | _proposals_by(session, Proposal.outcome),
        "verdicts": _proposals_by(session, Proposal.follow_up["verdict"].as_string()),
        "cycles": session.scalar(select(func.count()).select_from(Cycle)),
        "last_cycle": session.scalar(select(Cycle).order_by(Cycle.position.desc()).limit(1)),
        "next_cycle_at": approvals.next_cycle_at(session),
        "settings": settings(),
        "external": [f"{it}_url".upper() for it in _COMPANIONS if getattr(settings(), f"{it}_url")],
    }


def _proposals_by(session: Session, column: Any) -> dict[Any, int]:
    value = column.label("value")
    counts = select(value, func.count()).where(column.is_not(None)).group_by(value)
    return {key: count for key, count in session.execute(counts)}  # noqa: C416
