"""How much a model can read and write, which sets the size of Ratchet's requests."""

import re
from dataclasses import dataclass

# Room for a model that reasons at length before it answers.
_REPLY_TOKENS = 16_000
# A tiny model on this machine that runs on is only rambling, and does so slowly.
_TINY_REPLY_TOKENS = 300
_TINY_PARAMETERS = 10**9
# Such as smollm2:360m and Qwen2.5-0.5B.
_TINY_NAME = re.compile(r"(?i)(?<![\w.])(?:\d{2,3}m|0\.\d+b)\b")
# The contexts that Ratchet's usual and shortest prompts are sized for.
_LARGE_CONTEXT, _SMALL_CONTEXT = 100_000, 8192


@dataclass(frozen=True)
class ModelProfile:
    """A model's sizes in tokens. An unknown context counts as a large one."""

    context_tokens: int | None = None
    reply_tokens: int = _REPLY_TOKENS
    # Under a billion parameters: it follows only short, simple requests, and uses no tools.
    is_tiny: bool = False

    @property
    def longest_prompt(self) -> int:
        """In characters. It leaves about a third of the context for the reply."""
        return 2 * (self.context_tokens or _LARGE_CONTEXT)

    def room(self, usual: int, least: int) -> int:
        """Return how many characters a part of a prompt may take.

        `usual` suits a large context, and `least` a tiny model or a context of 8,192 tokens.
        """
        context = self.context_tokens or _LARGE_CONTEXT
        least = least * min(context, _SMALL_CONTEXT) // _SMALL_CONTEXT
        if self.is_tiny:
            return least
        return max(least, usual * min(context, _LARGE_CONTEXT) // _LARGE_CONTEXT)


def profile_of(
    name: str, context_tokens: int | None, parameters: int | None, is_local: bool
) -> ModelProfile:
    """Return the profile for what a server reports. Without a size, the name may tell it."""
    is_tiny = parameters < _TINY_PARAMETERS if parameters else bool(_TINY_NAME.search(name))
    reply_tokens = _TINY_REPLY_TOKENS if is_tiny and is_local else _REPLY_TOKENS
    return ModelProfile(context_tokens, min(reply_tokens, context_tokens or reply_tokens), is_tiny)
