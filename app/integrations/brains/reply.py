"""What is sent to a brain, what comes back, and how a request can fail."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

from app.core.errors import Unavailable
from app.integrations.brains.profile import ModelProfile

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)
# Some chat templates put the opening tag into the prompt, so that only the closing one is sent.
# A tag in quotes or backticks is one that the answer speaks of.
_END_OF_THINKING = re.compile(r"(?<![`'\"])</(think|thinking)>|</(think|thinking)>(?![`'\"])")

# As in OpenAI's chat API: a `role`, and a `content` that is text or a list of parts.
Message = dict[str, Any]

# The tiny call that checks a model's URL, name and key. No API allows a shorter limit.
PROBE: list[Message] = [{"role": "user", "content": "Reply with one word: ok"}]
PROBE_TOKENS = 16


class Busy(Unavailable):
    """A rate limit or an outage, so another try may work."""

    # What the server asked for, in Retry-After.
    wait_seconds: float | None = None


class Unreachable(Busy):
    """No connection could be made to the model's server."""


class RequestRefused(Unavailable):
    """The server does not take this request, though it may take another."""


@dataclass(frozen=True)
class BrainReply:
    text: str
    cut_off: bool = False
    tokens: int | None = None
    cost_usd: float | None = None
    # Only where the model calls tools: its whole turn, to be sent back with their results.
    tool_turn: Message | None = field(default=None, repr=False)

    @property
    def answer(self) -> str:
        """The text without the reasoning that some models put first."""
        if _THINKING.match(self.text):
            return _THINKING.sub("", self.text).strip()
        end = _END_OF_THINKING.search(self.text)
        if end and f"<{end[1] or end[2]}>" not in self.text[: end.start()]:
            return self.text[end.end() :].strip()
        return self.text.strip()


class Answerer(Protocol):
    """A brain as those see it who only put a question to it."""

    @property
    def profile(self) -> ModelProfile: ...

    def ask(self, prompt: str, *, max_tokens: int | None = None) -> BrainReply: ...
