"""How long a reply may be, so that its call cannot cost more than is left."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from app.conversations.usage import Usage
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Message

# A shorter reply would nearly always be cut off, and paid for in vain.
_LEAST_USEFUL_TOKENS = 256
_TOKENS_AROUND_A_MESSAGE = 16


@dataclass(frozen=True)
class Allowance:
    max_tokens: int
    # None when the price is unknown.
    worst_usd: float | None


def allowance(
    endpoint: Endpoint, messages: Sequence[Message], wanted: int | None, left_usd: float
) -> Allowance:
    """When too little is left, its worst cost is more than that, so that a budget refuses it."""
    # No tokenizer makes more than one token of a byte.
    read = sum(
        len(each["content"].encode(errors="replace")) + _TOKENS_AROUND_A_MESSAGE
        for each in messages
    )
    tokens = wanted or endpoint.longest_reply
    if (endpoint.cost(Usage(read, tokens)) or 0) > left_usd:
        too_many = bisect_right(
            range(tokens), left_usd, key=lambda n: endpoint.cost(Usage(read, n)) or 0
        )
        tokens = max(too_many - 1, min(tokens, _LEAST_USEFUL_TOKENS))
    return Allowance(tokens, endpoint.cost(Usage(read, tokens)))
