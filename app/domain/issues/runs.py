"""A trace with its spans, and the questions that rules ask of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from uuid import UUID

from sqlalchemy import select

from app.core.database import transaction
from app.domain.issues.signatures import ErrorSignature, read_failure
from app.domain.secrets import Masker
from app.domain.traces import (
    Actors,
    Trace,
    TraceConversation,
    ending_errors,
    last_answer_ns,
    read_conversation,
    spans_of_each,
    trace_keys,
    tree_of,
)
from app.integrations.trace_formats import CONTROL_FLOW, Span, SpanKind, SpanStatus

_LONGEST_ERROR = 20_000
_TRACES_A_QUERY, _BYTES_A_QUERY = 100, 4 * 2**20


class Run(Actors):
    """A trace with the agent's own spans."""

    def __init__(self, trace: Trace, ordered: Sequence[Span], masker: Masker) -> None:
        tree = tree_of(ordered)
        super().__init__(tree, ordered)
        self.trace, self.root, self.masker = trace, tree.root, masker
        if tree.root and tree.event and tree.event.status is SpanStatus.ERROR:
            # The agent's own report of a failure is the root's, as in the trace's summary.
            tree.root.status, tree.root.error = (
                SpanStatus.ERROR,
                tree.root.error or tree.event.error,
            )
        self.errors = [span for span in self.spans if span.status is SpanStatus.ERROR]
        self._ordered = ordered
        self._failures: dict[str, ErrorSignature] = {}

    @cached_property
    def conversation(self) -> TraceConversation:
        """What was said and done in it."""
        return read_conversation(self._ordered)

    @cached_property
    def lead_agent(self) -> str | None:
        """The first agent to call a model. Frameworks wrap it in agent spans of their own."""
        callers = (self.agent_of(span) for span in self.model_calls)
        names = [name for name in (*callers, *self.trace.agents[-1:]) if name in self.trace.agents]
        return names[0] if names else None

    @cached_property
    def model_calls(self) -> list[Span]:
        """Its model calls, by start."""
        return [span for span in self.spans if span.kind is SpanKind.MODEL]

    @cached_property
    def tool_calls(self) -> list[Span]:
        """Its tool calls, without handoffs."""
        return [span for span in self.calls if not self.is_handoff(span)]

    @cached_property
    def failed_spans(self) -> list[Span]:
        """The spans whose error ended the run, the outermost first. Empty unless it failed."""
        if self.root is None:
            return []
        if self.root.status is not SpanStatus.ERROR:
            return ending_errors(self.root, self)
        final = (it for it in self.errors if it is not self.root and not self.is_recovered(it))
        return [self.root, *final]

    @property
    def is_paused(self) -> bool:
        """Whether a step paused the run, as for a person's approval, or passed it on."""
        return any(CONTROL_FLOW in span.attributes for span in self.spans)

    def is_recovered(self, span: Span) -> bool:
        """Return whether a model answered after this span had ended."""
        return span.end_ns is not None and self._last_answer_ns > span.end_ns

    def failure_of(self, span: Span) -> ErrorSignature:
        """Return the signature of a span's error."""
        if span.span_id not in self._failures:
            self._failures[span.span_id] = self._read_failure(span)
        return self._failures[span.span_id]

    def _read_failure(self, span: Span) -> ErrorSignature:
        raised = [event.attributes for event in span.events if event.name == "exception"]
        exception = raised[-1] if raised else {}
        message = str(span.error or exception.get("exception.message") or "")
        error_type = exception.get("exception.type") or span.attributes.get("error.type")
        return read_failure(self.masker.excerpt(message, _LONGEST_ERROR), str(error_type or ""))

    @cached_property
    def _last_answer_ns(self) -> int:
        return last_answer_ns(self.spans)


def read_runs(
    project_id: UUID, trace_ids: Sequence[str], masker: Masker, *, outlines: bool = False
) -> Iterator[Run]:
    """Yield runs in order, holding only a few at a time. Deleted traces are skipped.

    With `outlines`, their spans have no texts or attributes.
    """
    for start in range(0, len(trace_ids), _TRACES_A_QUERY):
        wanted = trace_ids[start : start + _TRACES_A_QUERY]
        with transaction() as session:
            keys = trace_keys(session, project_id, wanted)
            stored = session.scalars(select(Trace).where(Trace.key.in_(keys.values())))
            by_id = {trace.trace_id: trace for trace in stored}
        for traces in _by_size([by_id[trace_id] for trace_id in wanted if trace_id in by_id]):
            with transaction() as session:
                spans = spans_of_each(session, traces, outlines=outlines)
            runs = (Run(trace, spans[trace.trace_id], masker) for trace in traces)
            yield from (run for run in runs if run.spans)


def _by_size(traces: list[Trace]) -> Iterator[list[Trace]]:
    batch: list[Trace] = []
    for trace in traces:
        if batch and sum(each.size_bytes for each in [*batch, trace]) > _BYTES_A_QUERY:
            yield batch
            batch = []
        batch.append(trace)
    yield batch
