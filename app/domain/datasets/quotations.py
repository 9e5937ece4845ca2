"""Collects the words of customers from a project's cases and traces."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.datasets.models import Case, CaseSource, Dataset
from app.domain.secrets import CustomerText, CustomerWords
from app.domain.traces import Trace, spans_of
from app.integrations.trace_formats import Span, SpanKind, answered, asked

_MOST_CASES = 5000


def customer_words(
    session: Session,
    project_id: UUID,
    dataset_id: UUID | None = None,
    trace_ids: Iterable[str] = (),
) -> CustomerWords:
    """Return the customers' words in a project's cases, or in one dataset's, and in some traces.

    The caller checks `Agent.may_quote_customers`.
    """
    cases = select(Case.input, Case.turns, Case.recorded_calls, Case.production_answer)
    cases = cases.join(Dataset).where(
        Dataset.project_id == project_id,
        Case.source == CaseSource.TRACE,
        *([Dataset.id == dataset_id] if dataset_id else []),
    )
    runs = [
        CustomerText(
            case.turns or [case.input],
            [
                case.input,
                case.production_answer,
                *(call["arguments"] for call in case.recorded_calls or ()),
                *(call["result"] for call in case.recorded_calls or () if not call["is_error"]),
            ],
        )
        for case in session.execute(cases.order_by(Case.position.desc()).limit(_MOST_CASES))
    ]
    traces = select(Trace).where(Trace.project_id == project_id, Trace.trace_id.in_(set(trace_ids)))
    runs += [_of_trace(trace, spans_of(session, trace)) for trace in session.scalars(traces).all()]
    return CustomerWords(runs)


def _of_trace(trace: Trace, spans: Sequence[Span]) -> CustomerText:
    tools = [span for span in spans if span.kind is SpanKind.TOOL]
    talking = [
        span for span in spans if span.span_id == trace.root_span_id or span.kind is SpanKind.MODEL
    ]
    return CustomerText(
        [asked(span.input) for span in talking if span.input],
        [
            *(answered(span.output) for span in talking if span.output),
            *(span.input for span in tools),
            *(span.output for span in tools if not span.error),
        ],
    )
