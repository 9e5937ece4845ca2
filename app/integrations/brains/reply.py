"""What every brain offers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from app.core.errors import Unavailable

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)

# With the keys role and content, as chat prompts are saved.
Message = dict[str, str]


class Busy(Unavailable):
    """A rate limit or an outage, so another try may work."""

    # What the server asked for, in Retry-After.
    wait_seconds: float | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    tokens: int | None = None
    cost_usd: float | None = None

    @property
    def answer(self) -> str:
        """The text without the reasoning that some models put first."""
        return _THINKING.sub("", self.text).strip()


class Brain(Protocol):
    def check(self) -> None:
        """Raises Unavailable when it cannot be reached or refuses the key. Costs nothing."""

    def ask(
        self,
        messages: Sequence[Message],
        seed: int,
        timeout: float,
        max_tokens: int | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> Reply:
        """One request. A reply that is malformed or does not end comes back without text."""
