"""Where a model can be called, and at what price."""

from dataclasses import dataclass, field

from app.conversations.usage import Usage
from app.core.model_names import Provider
from app.integrations.brains.prices import Price, cost_of

DEFAULT_URLS = {
    Provider.OPENAI: "https://api.openai.com/v1",
    Provider.ANTHROPIC: "https://api.anthropic.com/v1",
}
# Hosted models may reason at length first. A small local one that runs on is only rambling.
_HOSTED_TOKENS = 16_000
_LOCAL_TOKENS = 300


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str
    key: str | None = field(repr=False)
    provider: Provider = Provider.OPENAI
    # As a user stated it.
    price: Price | None = None

    @property
    def local(self) -> bool:
        return self.provider is Provider.LOCAL

    @property
    def sdk_key(self) -> str:
        """The SDKs insist on a key, also for a server that needs none."""
        return self.key or "none"

    @property
    def longest_reply(self) -> int:
        """In tokens, where the caller sets no other limit."""
        return _LOCAL_TOKENS if self.local else _HOSTED_TOKENS

    def cost(self, usage: Usage) -> float | None:
        """Return the cost in USD, or None when the price is unknown."""
        if self.local:
            return 0.0
        if self.price and usage.billed_usd is None:
            return self.price.cost(usage)
        return cost_of(f"{self.provider}:{self.model}", usage, self.url)
