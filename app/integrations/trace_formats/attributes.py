"""Reads a value of an expected kind from an attribute. Anything else gives None."""

import math
from typing import Any

import orjson

from app.integrations.trace_formats.span import SpanKind

# Far beyond any real figure, and small enough for a trace's sum to fit its column.
LARGEST_AMOUNT = 10**13
# Decoded, each takes up to 100 bytes. Text of more would be cut on storing in any case.
_MOST_VALUES = 2**20
_KIND_NAMES = {
    SpanKind.AGENT: "agent invoke_agent agent.run",
    SpanKind.CHAIN: "chain workflow task invoke_workflow workflow.run",
    SpanKind.MODEL: "llm model generation chat completion text_completion generate_content",
    SpanKind.TOOL: "tool execute_tool tool.execute",
    SpanKind.HANDOFF: "handoff agent_handoff",
    SpanKind.RETRIEVER: "retriever retrieval reranker rerank",
    SpanKind.EMBEDDING: "embedding embeddings",
    SpanKind.GUARDRAIL: "guardrail",
    SpanKind.EVALUATOR: "evaluator score",
}
_KINDS = {name: kind for kind, names in _KIND_NAMES.items() for name in names.split()}


def kind_named(value: Any) -> SpanKind | None:
    """Return the span kind for any convention's or provider's word, in any case."""
    return _KINDS.get(value.lower()) if isinstance(value, str) else None


def label(value: Any) -> str | None:
    """Return text or a number as a non-empty string."""
    if isinstance(value, str):
        return value or None
    return str(value) if type(value) in (int, float) else None


def score(value: Any) -> float | None:
    """Return a finite number as a float. Text and booleans are not scores."""
    if type(value) in (int, float):
        try:
            return float(value) if math.isfinite(value) else None
        except OverflowError:
            return None
    return None


def amount(value: Any) -> float | None:
    """Return a cost, given as a number or as text. A provider's -1 means unknown."""
    if type(value) in (int, float, str):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            return None
        return number if 0 <= number < LARGEST_AMOUNT else None
    return None


def count(value: Any) -> int | None:
    """Return a whole number that is not negative, given as a number or as text."""
    if type(value) is int:
        return value if 0 <= value < LARGEST_AMOUNT else None
    number = amount(value)
    return int(number) if number is not None and number.is_integer() else None


def decoded(value: Any) -> Any:
    """Return what JSON text encodes, and any other value unchanged."""
    if isinstance(value, str) and not _is_too_broad(value):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value


def _is_too_broad(text: str) -> bool:
    return len(text) > _MOST_VALUES and sum(map(text.count, "[{,")) > _MOST_VALUES


def mapping(value: Any) -> dict[str, Any]:
    """Return an object, given as such or as JSON text. Anything else gives an empty one."""
    found = decoded(value)
    return found if isinstance(found, dict) else {}
