"""What a proposer is given when its turn comes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from app.domain.execution import Environment
from app.domain.search.protocols import Adviser
from app.domain.tasks import MeteredBrain, TaskRun
from app.slots import Value


@dataclass(frozen=True)
class Workspace:
    """What editing code takes."""

    task: TaskRun
    environment: Environment
    owned_paths: list[str]
    brain: MeteredBrain
    mask: Callable[[str], str]


@dataclass(frozen=True)
class ProposerContext:
    brain: Adviser | None = None
    workspace: Workspace | None = None
    # For the brain: the goal, the owner's details and the recalled lessons.
    advice: str = ""
    # Records which lessons a reply used and rejected, and gives the rest of it.
    heard: Callable[[str], str] = str
    # How many rewrites in a row may give no new leader.
    patience: int = 16
    swaps: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    # Whether each case's expected answer is one that the agent could give.
    has_examples: bool = False
    # Whether the scorer compares an output with its label, so that its form can make it fail.
    compares_text: bool = False
    # Asks a person whether to search despite a doubt about the baseline.
    confirm: Callable[[str], bool] = lambda _: True
    # No candidate is begun once the search has made so many calls.
    until_calls: int = 0
