"""Makes cases of what an agent was asked in production. Its answers there are no labels."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.datasets.models import EVALUATORS, Case, CaseSource, Dataset, Split
from app.domain.datasets.splits import fingerprint
from app.domain.datasets.store import NewCase, store_dataset
from app.domain.secrets import Masker, masker_for
from app.domain.traces import Trace, cite, spans_of
from app.integrations.trace_formats import Span, SpanKind, SpanStatus, answered, asked

DEFAULT_TRACES = 500
_OF_THE_WHOLE_RUN = (SpanKind.AGENT, SpanKind.CHAIN, SpanKind.MODEL)


def dataset_from_traces(
    session: Session,
    agent: Agent,
    limit: int = DEFAULT_TRACES,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Dataset:
    """Store a dataset with a case for each distinct input of an agent's newest finished traces."""
    query = select(Trace).where(
        Trace.project_id == agent.project_id,
        agent.effective_selector.condition(),
        Trace.complete,
        *([Trace.dated_at >= since] if since else []),
        *([Trace.dated_at < until] if until else []),
    )
    traces = session.scalars(query.order_by(Trace.dated_at.desc(), Trace.key).limit(limit)).all()
    if not traces:
        raise InvalidInput(
            f"{agent.name} has no finished trace{' in that time' if since or until else ''}. "
            "Send or import some, and check its selector with `ratchet agents`."
        )
    mask = masker_for(session, agent.project_id)
    found = [case for trace in traces if (case := _case(trace, spans_of(session, trace), mask))]
    if not found:
        raise InvalidInput(
            f"None of the {counted(len(traces), 'trace')} of {agent.name} holds its input. Have "
            "the instrumentation record content, or give a file of cases."
        )
    cases = list({fingerprint(case.input): case for case in reversed(found)}.values())
    left_out = len(traces) - len(found)
    notes = [f"{counted(left_out, 'trace')} held no whole input."] if left_out else []
    dataset = store_dataset(session, agent.project_id, f"Traces of {agent.name}", cases, notes)
    cite(session, agent.project_id, dataset, [case.trace_id or "" for case in cases])
    return dataset


def is_in_holdout(
    session: Session, agent_id: UUID, trace: Trace, spans: list[Span], mask: Masker
) -> bool:
    """Return whether a trace's input is in one of the agent's holdouts."""
    if (case := _case(trace, spans, mask)) is None:
        return False
    twins = select(Case).where(
        Case.dataset_id.in_(select(EVALUATORS.c.dataset_id).filter_by(agent_id=agent_id)),
        Case.split == Split.HOLDOUT,
        Case.fingerprint == fingerprint(case.input),
    )
    return bool(session.scalar(select(twins.exists())))


def _case(trace: Trace, spans: list[Span], mask: Masker) -> NewCase | None:
    """Return a trace's case. Where the root span is empty, the first and last steps stand in."""
    root = [span for span in spans if span.span_id == trace.root_span_id]
    steps = [span for span in spans if span.kind in _OF_THE_WHOLE_RUN and not span.is_scorer]
    first = next((span for span in [*root, *steps] if span.input), None)
    if first is None or first.truncated or not (question := asked(mask(first.input))):
        return None
    last = next((span for span in [*root, *reversed(steps)] if span.output), None)
    is_whole = last and not last.truncated and trace.status is not SpanStatus.ERROR
    return NewCase(
        question,
        None,
        CaseSource.TRACE,
        f"trace {trace.trace_id}",
        # The turns of one conversation are not independent.
        group=trace.session_id,
        trace_id=trace.trace_id,
        production_answer=answered(mask(last.output)) if last and is_whole else None,
    )
