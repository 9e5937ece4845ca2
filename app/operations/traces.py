"""A project's traces."""

from typing import Any
from uuid import UUID

from app.core.database import Json
from app.core.errors import InvalidInput
from app.domain.agents import Agent
from app.domain.projects import Project
from app.domain.traces import IDENTITIES, Selector, Trace, conditions_of, find_traces, reading
from app.operations.operation import Context, operation
from schemas.traces import SpanQuerySchema, TracePageSchema, TraceQuerySchema, WholeTraceSchema


@operation("GET /api/projects/{project_id}/traces", request=TraceQuerySchema, reply=TracePageSchema)
def list_traces(
    context: Context, project_id: UUID, limit: int, cursor: str | None, **filters: Any
) -> Json:
    """List, search and filter a project's traces, newest first.

    With `agent_id`, the environment, release and revision are read where its selector says.
    """
    Project.get(context.session, project_id)
    selector, conditions = Selector(), []
    if "agent_id" in filters:
        selector = _selector_of(Agent.get(context.session, filters["agent_id"]), project_id)
        conditions.append(selector.condition())
    conditions += conditions_of(filters, selector)
    paging: Json = {"limit": limit, "cursor": cursor, "reach": filters.get("reach")}
    found = find_traces(context.session, project_id, *conditions, **paging)
    items = [as_seen_by(selector, trace) for trace in found.traces]
    return {"items": items, "next_cursor": found.next_cursor}


@operation(
    "GET /api/projects/{project_id}/traces/{trace_id}",
    request=SpanQuerySchema,
    reply=WholeTraceSchema,
)
def get_trace(
    context: Context, project_id: UUID, trace_id: str, limit: int, cursor: str | None
) -> Json:
    """Show a trace with its spans, in the order of their start.

    `limit` and `cursor` page through the spans.
    """
    session, first = context.session, int(cursor or 0)
    trace = reading.get_trace(session, Project.get(session, project_id).id, trace_id)
    return as_seen_by(Selector(), trace) | {
        "spans": reading.some_spans_of(session, trace, first, limit),
        "next_cursor": str(first + limit) if first + limit < trace.span_count else None,
    }


def as_seen_by(selector: Selector, trace: Trace) -> Json:
    return trace.column_values() | {what: selector.value(what, trace) for what in IDENTITIES}


def _selector_of(agent: Agent, project_id: UUID) -> Selector:
    if agent.project_id != project_id:
        raise InvalidInput("That agent belongs to another project.")
    if agent.selector is None:
        raise InvalidInput(f"The agent {agent.name} has no selector yet. Give it one.")
    return agent.effective_selector
