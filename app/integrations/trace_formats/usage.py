"""Adds up token counts that a source splits into buckets, such as cached input and reasoning."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from app.integrations.trace_formats.attributes import count
from app.integrations.trace_formats.span import Span

_INPUT = ("input", "input_tokens", "prompt_tokens", "inputTokens", "promptTokenCount")
_OUTPUT = ("output", "output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount")
_TOTAL = ("total", "total_tokens", "totalTokens", "totalTokenCount")
# Langfuse's buckets and Anthropic's counts of the cache, which the plain count leaves out.
_APART_FROM_INPUT = re.compile(r"input_(?!tokens|token_|cost)\w+|cache_\w*input_tokens")
_APART_FROM_OUTPUT = re.compile(r"output_(?!tokens|token_|cost)\w+|thoughts_?[tT]oken_?[cC]ount")


def read_usage(span: Span, usage: Mapping[str, Any]) -> None:
    """Fill a span's unknown counts from an object of usage."""
    given, written, total = (
        next((count(usage[key]) for key in keys if key in usage), None)
        for keys in (_INPUT, _OUTPUT, _TOTAL)
    )
    # OpenAI's `prompt_tokens` include the cache, and a total tells whether other counts do.
    is_whole = "prompt_tokens" in usage or (total and total == (given or 0) + (written or 0))
    if not is_whole:
        more_input, more_output = (
            sum(count(usage[key]) or 0 for key in keys) for keys in _buckets(tuple(usage))
        )
        given = (given or 0) + more_input if more_input else given
        written = (written or 0) + more_output if more_output else written
    span.input_tokens = given if span.input_tokens is None else span.input_tokens
    span.output_tokens = written if span.output_tokens is None else span.output_tokens
    span.total_tokens = total if span.total_tokens is None else span.total_tokens


@lru_cache(maxsize=64)
def _buckets(keys: tuple[str, ...]) -> list[list[str]]:
    return [list(filter(it.fullmatch, keys)) for it in (_APART_FROM_INPUT, _APART_FROM_OUTPUT)]


def add_buckets(span: Span, cache_read: int, cache_write: int, reasoning: int) -> None:
    """Add what a span's own figures show that its input or output leaves out.

    The conventions include these buckets, and some libraries do not. A bucket is apart where it
    exceeds its count, or where the total needs it.
    """
    given, written = span.input_tokens or 0, span.output_tokens or 0
    cached, unexplained = cache_read + cache_write, (span.total_tokens or 0) - given - written
    if cached and (cached > given or unexplained in (cached, cached + reasoning)):
        span.input_tokens = given + cached
    if reasoning and (reasoning > written or unexplained in (reasoning, cached + reasoning)):
        span.output_tokens = written + reasoning
    if span.total_tokens and unexplained == 0:
        span.total_tokens = (span.input_tokens or 0) + (span.output_tokens or 0)
