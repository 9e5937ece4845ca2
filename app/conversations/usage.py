"""The tokens of one request to a model, as its provider bills them."""

from dataclasses import dataclass
from typing import Any

_MOST = 1e12


@dataclass(frozen=True)
class Usage:
    """Token counts. The input includes all that is cached, and the output all reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # The part of the writes that is kept for an hour, which costs more.
    cache_write_1h_tokens: int = 0
    input_audio_tokens: int = 0
    output_audio_tokens: int = 0
    web_searches: int = 0
    # Such as flex or priority, which have prices of their own.
    service_tier: str = ""
    # What the provider says that it charged, as OpenRouter does.
    billed_usd: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def amount(value: Any) -> float | None:
    """Return a number that someone else reported, or None if it is no plausible amount."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < _MOST else None


def count(value: Any) -> int | None:
    """Return a count that someone else reported, or None if it is no plausible count."""
    number = amount(value)
    return None if number is None else int(number)
