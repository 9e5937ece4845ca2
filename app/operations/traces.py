"""A project's traces: importing, scoring, listing and reading them, and trying selectors."""

import io
from typing import Any
from uuid import UUID

from sqlalchemy import Select, func, select, text

from app.core.database import Json, transaction
from app.core.errors import InvalidInput
from app.core.nesting import LARGEST_REQUEST
from app.core.text import storable
from app.domain.access import Scope
from app.domain.agents import Agent, agents_of
from app.domain.issues import Issue, Occurrence, TraceOwners
from app.domain.projects import Project
from app.domain.traces import (
    IDENTITIES,
    IngestCounts,
    Selector,
    Trace,
    TraceFilter,
    conversation_of,
    find_traces,
    nested_spans,
    outlines_of,
    spans_of,
    store_batch,
    store_scores,
    trace_named,
)
from app.integrations.file_parsing import InputFile
from app.integrations.trace_formats import (
    ImportHints,
    ImportReport,
    Score,
    SpanStatus,
    read_trace_file,
)
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page_at
from schemas.common import PageQuerySchema
from schemas.selectors import SelectorSchema
from schemas.trace_conversation import TraceConversationSchema
from schemas.trace_import import TraceFileSchema, TraceImportSchema
from schemas.trace_steps import OneScoreSchema, StepQuerySchema, TraceStepsSchema
from schemas.traces import (
    OutcomeSchema,
    ScoresSchema,
    SelectorPreviewSchema,
    SpanQuerySchema,
    TracePageSchema,
    TraceQuerySchema,
    TraceSchema,
    WholeTraceSchema,
)

_SHOWN = 10
_LARGEST_CONVERSATION = 16 * 2**20


@operation(
    "POST /api/projects/{project_id}/scores",
    request=ScoresSchema,
    reply=OutcomeSchema,
    scope=Scope.AGENT,
    is_audited=False,
)
def add_scores(context: Context, project_id: UUID, scores: list[Json]) -> IngestCounts:
    """Score traces, also before they arrive.

    A score replaces an earlier one of the same trace, key, span and source.
    """
    project = Project.get(context.session, project_id)
    return store_scores(context.session, project.id, [Score(**score) for score in scores])


@operation(
    "POST /api/projects/{project_id}/selectors/preview",
    request=SelectorSchema,
    reply=SelectorPreviewSchema,
)
def preview_selector(context: Context, project_id: UUID, **given: Any) -> Json:
    """Try a selector on the stored traces.

    It shows how many it takes, the newest, and their commonest environments, releases and
    revisions. Nothing is changed.
    """
    session, selector = context.session, Selector.of(given)
    in_project = Trace.project_id == Project.get(session, project_id).id
    counts = select(func.count().filter(selector.condition()), func.count()).where(in_project)
    matched, total = session.execute(counts).one()
    newest = find_traces(session, project_id, selector.condition(), limit=_SHOWN).traces
    preview = {
        "matched": matched,
        "total": total,
        "newest": [as_seen_by(selector, trace) for trace in newest],
    }
    for what in IDENTITIES:
        pairs: Select[Any, int] = select(
            selector.column(what).label("value"), func.count().label("traces")
        )
        commonest = pairs.group_by("value").order_by(func.count().desc(), "value")
        query = commonest.where(in_project, selector.condition()).limit(_SHOWN)
        preview[f"{what}s"] = session.execute(query).mappings().all()
    return preview


@operation(
    "POST /api/projects/{project_id}/traces/import",
    request=TraceFileSchema,
    reply=TraceImportSchema,
    scope=Scope.AGENT,
)
def import_traces(context: Context, project_id: UUID, file: File, **hints: str) -> ImportReport:
    """Import a file of traces.

    It may be OTLP, an export of Langfuse, LangSmith, Phoenix or Braintrust, or CSV or JSON with
    one row a run or a conversation. Importing it again adds nothing.
    """
    Project.get(context.session, project_id)
    # The request's own transaction only waits meanwhile, and Postgres would soon end it for that.
    context.session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '1h'"))
    saved, report = InputFile(storable(file.name), lambda: io.BytesIO(file.content)), ImportReport()
    for batch in read_trace_file(saved, ImportHints(**hints), report, LARGEST_REQUEST):
        # A transaction each, so that live traces do not wait for the whole file.
        with transaction() as session:
            store_batch(session, project_id, batch, report)
    return report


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
    trace = trace_named(session, Project.get(session, project_id).id, trace_id)
    outlines = outlines_of(session, trace)
    origin = min((span.start_ns for span in outlines if span.start_ns is not None), default=0)
    steps = [
        step
        for step in nested_spans(outlines)
        if not failed or step.span.status == SpanStatus.ERROR
    ]
    place = next((at for at, step in enumerate(steps) if step.span.span_id == around), 0)
    first = int(cursor) if cursor else place - place % limit
    shown = page_at(steps, first, limit)
    stored = spans_of(session, trace, [step.span for step in shown.items])
    whole = {span.span_id: span for span in stored}
    citing = select(Issue).join(Occurrence).where(Issue.project_id == project_id)
    citing = citing.where(Occurrence.trace_id == trace.trace_id, ~Occurrence.withdrawn)
    return {
        "trace": trace,
        "agent_ids": [
            agent.id for agent in TraceOwners(agents_of(session, project_id)).all_of(trace)
        ],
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


@operation(
    "GET /api/projects/{project_id}/trace-messages/{trace_id}",
    request=PageQuerySchema,
    reply=TraceConversationSchema,
)
def list_trace_messages(
    context: Context, project_id: UUID, trace_id: str, limit: int, cursor: str | None
) -> Json:
    """List what was said in a trace, with its tool calls and handoffs."""
    session = context.session
    trace = trace_named(session, Project.get(session, project_id).id, trace_id)
    if trace.size_bytes > _LARGEST_CONVERSATION:
        note = "This trace is too large to show as a conversation. Its steps hold the messages."
        return {"items": [], "next_cursor": None, "note": note}
    conversation = conversation_of(session, trace)
    shown = page_at(conversation.messages, int(cursor or 0), limit)
    setting = conversation.missing_content
    return {
        "items": shown.items,
        "next_cursor": shown.next_cursor,
        "note": setting and f"This trace holds no messages. {setting}",
    }


@operation("POST /api/projects/{project_id}/scores/one", request=OneScoreSchema, reply=TraceSchema)
def score_trace(context: Context, project_id: UUID, **score: Any) -> Trace:
    """Give one score to a stored trace. It replaces one of the same key, span and source."""
    session = context.session
    project = Project.get(session, project_id)
    score["trace_id"] = trace_named(session, project.id, score["trace_id"]).trace_id
    if reasons := store_scores(session, project_id, [Score(**score)]).reasons:
        raise InvalidInput(f"The score was not stored: {', '.join(reasons)}.")
    return trace_named(session, project_id, score["trace_id"])


@operation("GET /api/projects/{project_id}/traces", request=TraceQuerySchema, reply=TracePageSchema)
def list_traces(
    context: Context,
    project_id: UUID,
    limit: int,
    cursor: str | None,
    agent_id: UUID | None = None,
    reach: int | None = None,
    **filters: Any,
) -> Page[Json]:
    """List, search and filter a project's traces, newest first.

    With `agent_id`, the environment, release and revision are read where its selector says.
    """
    Project.get(context.session, project_id)
    selector, conditions = Selector(), []
    if agent_id:
        selector = _selector_of(Agent.get(context.session, agent_id), project_id)
        conditions.append(selector.condition())
    wanted = TraceFilter(**filters)
    wanted.require_one_revision(context.session, project_id, selector)
    conditions += wanted.conditions(selector)
    found = find_traces(
        context.session, project_id, *conditions, limit=limit, cursor=cursor, reach=reach
    )
    return Page([as_seen_by(selector, trace) for trace in found.traces], found.next_cursor)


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
    trace = trace_named(session, Project.get(session, project_id).id, trace_id)
    return as_seen_by(Selector(), trace) | {
        "spans": spans_of(session, trace, outlines_of(session, trace)[first : first + limit]),
        "next_cursor": str(first + limit) if first + limit < trace.span_count else None,
    }


def as_seen_by(selector: Selector, trace: Trace) -> Json:
    """Return a trace with its environment, release and revision read where a selector says."""
    identities = {what: selector.value(what, trace) for what in IDENTITIES}
    return trace.column_values() | identities | {"failed": trace.failed}


def _selector_of(agent: Agent, project_id: UUID) -> Selector:
    if agent.project_id != project_id:
        raise InvalidInput("That agent belongs to another project.")
    if agent.selector is None:
        raise InvalidInput(f"The agent {agent.name} has no selector yet. Give it one.")
    return agent.effective_selector
