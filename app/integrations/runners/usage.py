"""What a model's reply says about its tokens, and the numbers that an agent reports."""

from dataclasses import dataclass
from typing import Any

_MOST = 1e12


@dataclass(frozen=True)
class Usage:
    """Of one call to a model. None is unknown."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


def read_usage(counts: Any, model: Any) -> Usage:
    """Takes the names of OpenAI's two APIs, and Anthropic's, which count cached input apart."""
    counts = counts if isinstance(counts, dict) else {}
    read = count(counts.get("input_tokens", counts.get("prompt_tokens")))
    if read is not None:
        for cached in ("cache_read_input_tokens", "cache_creation_input_tokens"):
            read += count(counts.get(cached)) or 0
    # An embedding has a prompt and no completion.
    unless_given = 0 if "prompt_tokens" in counts else None
    written = count(counts.get("output_tokens", counts.get("completion_tokens", unless_given)))
    return Usage(model if isinstance(model, str) else None, read, written)


def amount(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < _MOST else None


def count(value: Any) -> int | None:
    number = amount(value)
    return None if number is None else int(number)
