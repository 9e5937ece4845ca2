"""How long a reply may be, so that its call cannot cost more than is left."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from app.conversations import ToolDefinition, Usage
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Message

# A shorter reply would nearly always be cut off, and paid for in vain.
LEAST_USEFUL_TOKENS = 256
_TOKENS_AROUND_A_MESSAGE = 16
# Providers add instructions of their own to a request with tools.
_TOKENS_AROUND_TOOLS = 800
# An image is billed by its size in pixels. This is the most that any listed model counts.
_MOST_IMAGE_TOKENS, _LIKELY_IMAGE_TOKENS = 50_000, 1500
_BYTES_A_TOKEN = 3


@dataclass(frozen=True)
class RequestBudget:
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
    """When too little is left, its worst cost is more than that, so that a budget refuses it."""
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
