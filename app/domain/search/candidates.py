from collections.abc import Callable
from dataclasses import dataclass, field

from app.domain.execution import Rollout
from app.domain.search.gates import Prompts
from app.domain.search.models import Attempt
from app.domain.search.protocols import Files


@dataclass(eq=False)
class Candidate:
    revision: str
    files: Files
    # Its prompts before examples are added, and what adds those. So a new instruction keeps them.
    prompts: Prompts
    add_examples: Callable[[Prompts], Prompts] = dict
    attempt: Attempt | None = None
    validation: list[Rollout] = field(default_factory=list)
    # The candidate whose change this one adds to.
    parent: "Candidate | None" = None

    @property
    def summary(self) -> str:
        return self.attempt.summary if self.attempt else ""

    def followed_by(self, change: str) -> str:
        """The summary of a candidate that adds this change."""
        return ", ".join(dict.fromkeys(filter(None, [*self.summary.split(", "), change])))
