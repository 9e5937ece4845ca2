"""What tokens cost: as a user stated it, else as the list bundled with genai-prices has it."""

import re
from contextlib import suppress
from dataclasses import dataclass

from app.core.errors import InvalidInput
from app.core.model_names import Provider

_AMOUNT = r"\s*\$?(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_STATED = re.compile(rf"\s*(\S+?)\s*={_AMOUNT}/{_AMOUNT}")


@dataclass(frozen=True)
class Price:
    """In USD for a million tokens."""

    input: float
    output: float

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


def stated_prices(text: str | None) -> dict[str, Price]:
    """Reads RATCHET_MODEL_PRICES. A name may be written with its provider or without."""
    prices = {}
    for entry in filter(str.strip, (text or "").split(",")):
        if not (found := _STATED.fullmatch(entry)):
            raise InvalidInput(
                f"{entry.strip()!r} in RATCHET_MODEL_PRICES is no price. Write NAME=INPUT/OUTPUT "
                "in USD for a million tokens, as in my-model=1.25/10, with commas between models."
            )
        prices[found[1]] = Price(float(found[2]), float(found[3]))
    return prices


def cost_of(
    model: str,
    input_tokens: int,
    output_tokens: int,
    *,
    cached_tokens: int = 0,
    url: str | None = None,
) -> float | None:
    """The list price in USD, or None. A known host's own price comes before the model maker's."""
    # Slow to load. It fetches only after UpdatePrices is started, which Ratchet never does.
    from genai_prices import Usage, calc_price

    prefix, _, name = model.partition(":")
    if prefix == Provider.LOCAL:
        return 0.0
    provider, name = (prefix, name) if prefix in list(Provider) else (None, model)
    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=min(cached_tokens, input_tokens),
    )
    if url:
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, name, provider_api_url=url).total_price)
    with suppress(LookupError, ValueError):
        return float(calc_price(usage, name, provider_id=provider).total_price)
    return None
