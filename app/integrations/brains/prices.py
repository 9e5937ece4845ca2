"""What tokens cost: as a user stated it, else as the list bundled with genai-prices has it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from app.conversations import Usage
from app.core.errors import InvalidInput
from app.core.model_names import ModelProvider
from app.core.next_steps import NextStep

if TYPE_CHECKING:
    from genai_prices import types as genai

_AMOUNT = r"\s*\$?(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_STATED = re.compile(rf"\s*(\S+?)\s*={_AMOUNT}/{_AMOUNT}(?:/{_AMOUNT})?")


@dataclass(frozen=True)
class Price:
    """A model's prices in USD for a million tokens."""

    input: float
    output: float
    # Of input that is read from the provider's cache. None is the same as other input.
    cached: float | None = None

    def cost(self, usage: Usage) -> float:
        """Return the cost of a request in USD."""
        cached = 0 if self.cached is None else min(usage.cache_read_tokens, usage.input_tokens)
        read = self.input * (usage.input_tokens - cached) + (self.cached or 0) * cached
        return (read + self.output * usage.output_tokens) / 1e6


def stated_prices(text: str | None) -> dict[str, Price]:
    """Reads RATCHET_MODEL_PRICES. A name may be written with its provider or without."""
    prices = {}
    for entry in filter(str.strip, (text or "").split(",")):
        if not (found := _STATED.fullmatch(entry)):
            raise InvalidInput(
                f"{entry.strip()!r} is no price. "
                f"{NextStep.SET_MODEL_PRICE.link('State prices')} as NAME=INPUT/OUTPUT "
                "in USD for a million tokens, as in my-model=1.25/10, with commas between models."
            )
        prices[found[1]] = Price(*(float(each) for each in found.groups()[1:] if each))
    return prices


def cost_of(model: str, usage: Usage, url: str | None = None) -> float | None:
    """Return the cost in USD as the provider reported it or lists it, or None if it is unknown.

    `model` may start with its provider. A known host's own price comes before the model maker's.
    """
    if usage.billed_usd is not None:
        return usage.billed_usd
    if model.startswith(f"{ModelProvider.LOCAL}:"):
        return 0.0
    if (listed := _listed(model, url)) is None:
        return None
    provider, info = listed
    context = {"service_tier": usage.service_tier} if usage.service_tier else None
    # The list refuses details that do not add up, as some servers report them.
    for counts in (usage, Usage(usage.input_tokens, usage.output_tokens)):
        with suppress(ValueError):
            return float(
                info.calc_price(_units(counts), provider, price_context=context).total_price
            )
    return None


@lru_cache(maxsize=256)
def _listed(model: str, url: str | None) -> "tuple[genai.Provider, genai.ModelInfo] | None":
    # Slow to load. It fetches only after UpdatePrices is started, which Ratchet never does.
    from genai_prices.data_snapshot import get_snapshot

    prefix, _, name = model.partition(":")
    provider, name = (prefix, name) if prefix in list(ModelProvider) else (None, model)
    # Routers write openai/NAME, and Gemini models/NAME.
    maker, _, bare = name.rpartition("/")
    searches: list[tuple[str, str | None, str | None]] = []
    searches += [(name, None, url), (bare, None, url)] if url else []
    searches += [(name, provider, None)] if provider else []
    if provider is None or url:
        searches += [(bare, maker, None)] if maker else []
        searches += [(bare, None, None)]
    for reference, provider_id, api_url in searches:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(reference, None, provider_id, api_url)
    return None


def _units(usage: Usage) -> "genai.Usage":
    from genai_prices import types

    cached = min(usage.cache_read_tokens, usage.input_tokens)
    details = {
        "cache_read_tokens": cached,
        "cache_write_tokens": min(usage.cache_write_tokens, usage.input_tokens - cached),
        "cache_write_1h_tokens": usage.cache_write_1h_tokens,
        "input_audio_tokens": usage.input_audio_tokens,
        "output_audio_tokens": usage.output_audio_tokens,
        "output_image_tokens": usage.output_image_tokens,
        "web_searches": usage.web_searches,
        "storage_searches": usage.file_searches,
    }
    return types.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        **{unit: number for unit, number in details.items() if number},
    )
