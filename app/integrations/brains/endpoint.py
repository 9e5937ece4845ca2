"""Where a model can be called, and at what price."""

import re
from dataclasses import dataclass, field

from app.conversations import Usage
from app.core.model_names import ModelProvider
from app.integrations.brains.prices import Price, cost_of

DEFAULT_URLS = {
    ModelProvider.OPENAI: "https://api.openai.com/v1",
    ModelProvider.ANTHROPIC: "https://api.anthropic.com/v1",
    ModelProvider.GEMINI: "https://generativelanguage.googleapis.com/v1beta/openai",
    ModelProvider.MISTRAL: "https://api.mistral.ai/v1",
    ModelProvider.DEEPSEEK: "https://api.deepseek.com/v1",
    ModelProvider.OPENROUTER: "https://openrouter.ai/api/v1",
    ModelProvider.OLLAMA: "http://localhost:11434/v1",
    ModelProvider.VLLM: "http://localhost:8000/v1",
}
AWS_HOST = re.compile(
    r"bedrock-runtime(-fips)?\.(?P<region>[a-z]{2,4}(-[a-z]+)+-\d+)\.amazonaws\.com"
)


@dataclass(frozen=True)
class Endpoint:
    """Its `url` is the base of an OpenAI-style API, except for Anthropic and Bedrock."""

    model: str
    url: str
    key: str | None = field(repr=False)
    provider: ModelProvider = ModelProvider.OPENAI
    # As a user stated it.
    price: Price | None = None
    # How the names of the variables for its URL and key start.
    setting: str = "RATCHET_MODEL"

    @property
    def local(self) -> bool:
        return self.provider is ModelProvider.LOCAL

    @property
    def sdk_key(self) -> str:
        """The SDKs insist on a key, also for a server that needs none."""
        return self.key or "none"

    @property
    def is_azure(self) -> bool:
        """Whether the key goes into Azure's `api-key` header too."""
        return self.provider is ModelProvider.AZURE or "api-version=" in self.url

    def cost(self, usage: Usage) -> float | None:
        """Return the cost in USD, or None when the price is unknown."""
        if self.local:
            return 0.0
        if self.price and usage.billed_usd is None:
            return self.price.cost(usage)
        return cost_of(f"{self.provider}:{self.model}", usage, self.url)
