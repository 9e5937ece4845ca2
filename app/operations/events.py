"""Rewards and errors from agents that send no traces."""

from datetime import datetime
from functools import partial

from sqlalchemy import or_
from sqlalchemy.exc import DBAPIError

from app.core import clock
from app.core.database import Json
from app.core.outages import is_refused_write
from app.core.settings import settings
from app.domain.access import Scope
from app.domain.approvals import (
    REWARD,
    AgentEvent,
    known_agent,
    named_or_new_agents,
    read_events,
    store_events,
)
from app.domain.traces import FAILED, EvidenceBudgetFull, GapReason, IngestCounts, Trace, record_gap
from app.operations.operation import Context, operation
from app.operations.refused_writes import refused_writes
from schemas.events import (
    AgentEventPageSchema,
    EventQuerySchema,
    EventsTakenSchema,
    NewEventsSchema,
)


@operation(
    "POST /api/events",
    request=NewEventsSchema,
    reply=EventsTakenSchema,
    status=201,
    scope=Scope.AGENT,
    is_audited=False,
)
def add_events(context: Context, events: list[Json]) -> IngestCounts:
    """Report how one run of an agent went, or a list of runs. Each is stored as a trace.

    An unknown agent is created. A list is stored whole or not at all.
    """
    reported = [AgentEvent(**event) for event in events]
    names = list(dict.fromkeys(event.agent for event in reported))
    registered_agents = named_or_new_agents(
        context.session, context.caller, context.named_project, names
    )
    project_ids, now = (
        {registered.agent.project_id for registered in registered_agents.values()},
        clock.now(),
    )
    times = [min(event.occurred_at or now, now) for event in reported]
    try:
        outcome = store_events(context.session, registered_agents, reported)
    except EvidenceBudgetFull:
        gap = partial(record_gap, reason=GapReason.BUDGET, since=min(times), until=max(times))
        for project_id in project_ids:
            context.if_refused(partial(gap, project_id=project_id))
        raise
    except DBAPIError as error:
        if is_refused_write(error):
            refused_writes.note_refused(project_ids, times)
        raise
    refused_writes.note_stored()
    return outcome


@operation("GET /api/events", request=EventQuerySchema, reply=AgentEventPageSchema)
def list_events(
    context: Context,
    agent: str | None,
    since: datetime | None,
    failing: bool,
    limit: int,
    cursor: str | None,
) -> Json:
    """List events, the last to arrive first. Texts are cut at 8,000 characters.

    An event's `id` is that of its trace, which has the texts in full.
    """
    session = context.session
    registered = (
        known_agent(session, context.caller, context.named_project, agent) if agent else None
    )
    if agent and registered is None:
        return {"items": [], "next_cursor": None}
    conditions = [Trace.dated_at >= since] if since else []
    if failing:
        conditions.append(or_(settings().reward_threshold > REWARD, FAILED))
    if cursor:
        conditions.append(Trace.key < int(cursor))
    found = read_events(session, registered, *conditions, order=[Trace.key.desc()], limit=limit + 1)
    more = len(found) > limit
    return {"items": found[:limit], "next_cursor": str(found[limit - 1].key) if more else None}
