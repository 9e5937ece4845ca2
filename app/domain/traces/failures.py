"""Finds the errors that ended a run, which its root does not always show."""

from collections.abc import Iterable
from typing import Any

from app.core.database import Json
from app.domain.traces.actors import Actors
from app.integrations.trace_formats import Span, SpanKind, SpanStatus, decoded

_OF_THE_AGENT = (SpanKind.AGENT, SpanKind.CHAIN, SpanKind.MODEL)
_REPLY_KEYS = (
    *("content", "text", "parts", "choices", "message", "refusal", "audio"),
    *("tool_calls", "function_call", "additional_kwargs"),
)
_MESSAGE_TYPES = ("text", "output_text", "message", "ai", "AIMessageChunk")
# What a function's result is wrapped in.
_RESULT_KEYS = ("output", "answer", "response", "result")


def ending_errors(root: Span, actors: Actors) -> list[Span]:
    """Return the spans that failed a run, whatever its root's status says.

    Some frameworks leave the root ok when the run raises. So a run without an answer has failed if
    no model answered after an error. A tool's error is left out, since the model is told of it.
    """
    if decoded(root.output) is not None and not says_nothing(root.output):
        return []
    answered_ns = last_answer_ns(actors.spans)
    return [
        span
        for span in actors.spans
        if span.status is SpanStatus.ERROR
        and span is not root
        and span.kind in _OF_THE_AGENT
        and span.end_ns is not None
        and span.end_ns >= answered_ns
        and not actors.tool_above(span)
    ]


def last_answer_ns(spans: Iterable[Span]) -> int:
    """Return when a model last answered, or 0."""
    calls = (span for span in spans if span.kind is SpanKind.MODEL)
    return max((it.end_ns or 0 for it in calls if it.status is not SpanStatus.ERROR), default=0)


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
