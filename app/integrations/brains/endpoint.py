"""Where a model can be called, at what price, and how long a reply the budget allows."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from app.conversations import ToolDefinition, Usage
from app.core.model_names import ModelProvider
from app.core.next_steps import NextStep
from app.integrations.brains.prices import Price, cost_of
from app.integrations.brains.reply import Message

# The start of the names of the main model's variables.
MAIN_SETTING = "RATCHET_MODEL"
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
# A shorter reply would nearly always be cut off, and paid for in vain.
LEAST_USEFUL_TOKENS = 256
_TOKENS_AROUND_A_MESSAGE = 16
# Providers add instructions of their own to a request with tools.
_TOKENS_AROUND_TOOLS = 800
# An image is billed by its size in pixels. This is the most that any listed model counts.
_MOST_IMAGE_TOKENS, _LIKELY_IMAGE_TOKENS = 50_000, 1500
_BYTES_A_TOKEN = 3


@dataclass(frozen=True)
class Endpoint:
    """A model's URL, key and price.

    `url` is the base of an OpenAI-style API, except for Anthropic and Bedrock.
    """

    model: str
    url: str
    key: str | None = field(repr=False)
    provider: ModelProvider = ModelProvider.OPENAI
    # As a user stated it.
    price: Price | None = None
    # How the names of the variables for its URL and key start.
    setting: str = MAIN_SETTING

    @property
    def local(self) -> bool:
        """Whether Ratchet serves the model itself."""
        return self.provider is ModelProvider.LOCAL

    @property
    def title(self) -> str:
        """The model's name and URL for a message, without what may hold a key."""
        url = urlsplit(self.url)
        return f"{self.model} at {url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def sdk_key(self) -> str:
        """The key to give an SDK, which needs one even if the server does not."""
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


def model_variables(endpoint: Endpoint) -> dict[str, str]:
    """Return the variables by which an agent's SDK finds a model that Ratchet serves it."""
    variables = {
        "OPENAI_BASE_URL": endpoint.url,
        "OPENAI_API_KEY": endpoint.sdk_key,
        "OPENAI_MODEL": endpoint.model,
    }
    if endpoint.provider is ModelProvider.ANTHROPIC:
        variables["ANTHROPIC_BASE_URL"] = endpoint.url.rstrip("/").removesuffix("/v1")
        variables["ANTHROPIC_API_KEY"] = endpoint.sdk_key
        variables["ANTHROPIC_MODEL"] = endpoint.model
    return variables


@dataclass(frozen=True)
class RequestBudget:
    """The longest reply that a request may ask for, and the most that it can then cost."""

    max_tokens: int
    # None when the price is unknown.
    worst_usd: float | None


def allowance(
    endpoint: Endpoint,
    messages: Sequence[Message],
    wanted: int,
    left_usd: float,
    tools: Sequence[ToolDefinition] = (),
) -> RequestBudget:
    """Return the longest reply, up to `wanted` tokens, that the money left can pay for.

    When too little is left, its worst cost is higher than that, so the budget refuses the call.
    """
    # No tokenizer makes more than one token of a byte.
    size, images = _measured(messages, tools)
    read, tokens = size + images * _MOST_IMAGE_TOKENS, wanted
    if (endpoint.cost(Usage(read, tokens)) or 0) > left_usd:
        too_many = bisect_right(
            range(tokens), left_usd, key=lambda n: endpoint.cost(Usage(read, n)) or 0
        )
        tokens = max(too_many - 1, min(tokens, LEAST_USEFUL_TOKENS))
    return RequestBudget(tokens, endpoint.cost(Usage(read, tokens)))


def likely_tokens(messages: Sequence[Message], tools: Sequence[ToolDefinition]) -> int:
    """Estimate a request's tokens, rather too high than too low."""
    size, images = _measured(messages, tools)
    return size // _BYTES_A_TOKEN + images * _LIKELY_IMAGE_TOKENS


def _measured(messages: Sequence[Message], tools: Sequence[ToolDefinition]) -> tuple[int, int]:
    """Return a request's bytes without its images, and the number of those."""
    parts: list[Any] = [*tools]
    for message in messages:
        content = message.get("native") or message.get("content")
        parts += content if isinstance(content, list) else [content]
        parts += message.get("tool_calls") or []
    others = [
        part for part in parts if not (isinstance(part, dict) and "image" in str(part.get("type")))
    ]
    size = sum(len(str(part).encode(errors="replace")) for part in others)
    size += len(messages) * _TOKENS_AROUND_A_MESSAGE + bool(tools) * _TOKENS_AROUND_TOOLS
    return size, len(parts) - len(others)


def key_step(setting: str, words: str) -> str:
    """Return the words as the offer to set a model's key. Only the main one has a form."""
    if setting == MAIN_SETTING:
        return NextStep.SET_MODEL_KEY.link(words)
    return NextStep.SET_VARIABLE.link(words, variable=f"{setting}_KEY")


def url_step(setting: str, words: str) -> str:
    """Return the words as the offer to set a model's URL."""
    if setting == MAIN_SETTING:
        return NextStep.SET_MODEL_URL.link(words)
    return NextStep.SET_VARIABLE.link(words, variable=f"{setting}_URL")
