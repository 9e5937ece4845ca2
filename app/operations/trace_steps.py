"""One trace as a person reads it, and judges it."""

from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.core.database import Json
from app.core.errors import InvalidInput
from app.domain.agents import agents_of
from app.domain.issues import Issue, Occurrence, Owners
from app.domain.projects import Project
from app.domain.traces import Trace, get_trace as find_trace, nested, rows, store_scores
from app.integrations.trace_formats import Score, SpanStatus
from app.operations.operation import Context, operation
from app.operations.paging import page_at
from schemas.trace_steps import OneScoreSchema, StepQuerySchema, TraceStepsSchema
from schemas.traces import TraceSchema


@operation(
    "GET /api/projects/{project_id}/trace-steps/{trace_id}",
    request=StepQuerySchema,
    reply=TraceStepsSchema,
)
def list_trace_steps(
    context: Context,
    project_id: UUID,
    trace_id: str,
    failed: bool,
    around: str | None,
    limit: int,
    cursor: str | None,
) -> Json:
    """List a trace's spans, each below its parent, with its agents and the issues that it shows."""
    session = context.session
    trace = find_trace(session, Project.get(session, project_id).id, trace_id)
    keys = {trace.trace_id: trace.key}
    outlines = [each.span for each in rows.read_outlines(session, keys)[trace.trace_id].values()]
    origin = min((span.start_ns for span in outlines if span.start_ns is not None), default=0)
    steps = [
        step for step in nested(outlines) if not failed or step.span.status == SpanStatus.ERROR
    ]
    place = next((at for at, step in enumerate(steps) if step.span.span_id == around), 0)
    first = int(cursor) if cursor else place - place % limit
    shown = page_at(steps, first, limit)
    stored = rows.read_whole(session, keys, [step.span for step in shown.items])
    whole = {each.span.span_id: each.span for each in stored}
    citing = select(Issue).join(Occurrence).where(Issue.project_id == project_id)
    citing = citing.where(Occurrence.trace_id == trace.trace_id, ~Occurrence.withdrawn)
    return {
        "trace": trace,
        "agent_ids": [agent.id for agent in Owners(agents_of(session, project_id)).all_of(trace)],
        "issues": session.scalars(citing.order_by(Issue.position)).all(),
        "items": [
            {
                "span": span,
                "depth": step.depth,
                "is_orphan": step.is_orphan,
                "offset_ms": None if span.start_ns is None else (span.start_ns - origin) / 1e6,
            }
            for step in shown.items
            if (span := whole.get(step.span.span_id))
        ],
        "skipped": first,
        "total": len(steps),
        "next_cursor": shown.next_cursor,
    }


@operation("POST /api/projects/{project_id}/scores/one", request=OneScoreSchema, reply=TraceSchema)
def score_trace(context: Context, project_id: UUID, **score: Any) -> Trace:
    """Give one score to a stored trace. It replaces one of the same key, span and source."""
    session = context.session
    find_trace(session, Project.get(session, project_id).id, score["trace_id"])
    if reasons := store_scores(session, project_id, [Score(**score)]).reasons:
        raise InvalidInput(f"The score was not stored: {', '.join(reasons)}.")
    return find_trace(session, project_id, score["trace_id"])
