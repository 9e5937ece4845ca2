"""What every brain offers."""

import re
from dataclasses import dataclass
from typing import Protocol

from app.core.errors import Unavailable

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)


class Busy(Unavailable):
    """A rate limit or an outage, so another try may work."""


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False

    @property
    def answer(self) -> str:
        """The text without the reasoning that some models put first."""
        return _THINKING.sub("", self.text).strip()


class Brain(Protocol):
    def check(self) -> None:
        """Raises Unavailable when it cannot be reached or refuses the key. Costs nothing."""

    def ask(self, prompt: str, seed: int, timeout: float) -> Reply: ...
