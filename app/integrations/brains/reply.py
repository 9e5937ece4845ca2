"""What every brain offers."""

import re
from dataclasses import dataclass
from typing import Protocol

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    tokens: int | None = None

    @property
    def answer(self) -> str:
        """The text without the reasoning that some models put first."""
        return _THINKING.sub("", self.text).strip()


class Brain(Protocol):
    def check(self) -> None:
        """Raises Unavailable when it cannot be reached or refuses the key. Costs nothing."""

    def ask(self, prompt: str, seed: int, timeout: float) -> Reply: ...
