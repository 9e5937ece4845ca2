"""A trace with its spans, and the questions that rules ask of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.core.database import Json, transaction
from app.domain.issues.signatures import ErrorSignature, read_failure
from app.domain.secrets import Masker
from app.domain.traces import (
    Actors,
    Trace,
    TraceConversation,
    read_conversation,
    spans_of_each,
    trace_keys,
    tree_of,
)
from app.integrations.trace_formats import CONTROL_FLOW, Span, SpanKind, SpanStatus, decoded

_LONGEST_ERROR = 20_000
_TRACES_A_QUERY, _BYTES_A_QUERY = 100, 4 * 2**20
_REPLY_KEYS = (
    *("content", "text", "parts", "choices", "message", "refusal", "audio"),
    *("tool_calls", "function_call", "additional_kwargs"),
)
_MESSAGE_TYPES = ("text", "output_text", "message", "ai", "AIMessageChunk")
# What a function's result is wrapped in.
_RESULT_KEYS = ("output", "answer", "response", "result")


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
        """The spans whose error ended the run, the outermost first. Empty unless it failed.

        Some frameworks leave the root ok when the run raises. So a run without an answer has also
        failed if no model answered after an error.
        """
        if self.root is None:
            return []
        final = [
            span for span in self.errors if span is not self.root and not self.is_recovered(span)
        ]
        if self.root.status is SpanStatus.ERROR:
            return [self.root, *final]
        if decoded(self.root.output) is not None and not says_nothing(self.root.output):
            return []
        steps = (SpanKind.AGENT, SpanKind.CHAIN, SpanKind.MODEL)
        timed = [span for span in final if span.end_ns is not None]
        return [span for span in timed if span.kind in steps and not self.tool_above(span)]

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
        answered = [span for span in self.model_calls if span.status is not SpanStatus.ERROR]
        return max([span.end_ns or 0 for span in answered], default=0)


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


def says_nothing(output: str | None) -> bool:
    """Return whether an output was recorded, and has neither text nor a tool call."""
    value = decoded(output)
    return value not in (None, []) and _is_blank(value, depth=0)


def _is_blank(value: Any, depth: int) -> bool:
    if isinstance(value, dict):
        value = _what_it_says(value) or False
    if isinstance(value, list):
        return depth < 10 and all(_is_blank(item, depth + 1) for item in value)
    return value is None or (isinstance(value, str) and not value.strip())


def _what_it_says(value: Json) -> list[Any]:
    """Return the content of a reply, or nothing for an object that is not known to be one."""
    said = [item for key, item in value.items() if key.startswith(_REPLY_KEYS)]
    # Beside its text a model's message holds only bookkeeping. Other objects may hold results.
    if value.get("type") in _MESSAGE_TYPES or value.keys() & {"role", "choices", "finish_reason"}:
        return [item or None for item in said]
    if value.keys() == {"messages"} and isinstance(value["messages"], list):
        return value["messages"][-1:]
    is_reply = said or any(value.get(key) not in (None, []) for key in _RESULT_KEYS)
    return list(value.values()) if is_reply else []
