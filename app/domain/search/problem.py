"""What a search is given: its problem, the services that it uses, and its proposers' context."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from app.domain.changes import (
    Files,
)
from app.domain.datasets import Case
from app.domain.execution import Environment, Rollout
from app.domain.search.objective import Objective
from app.domain.search.prior_attempts import PriorAttempts
from app.domain.secrets import NO_CUSTOMER_WORDS, CustomerWords
from app.domain.tasks import BudgetSpent, MeteredBrain, TaskRun
from app.integrations.brains import Answerer
from app.slots import Slot, SlotRole, Value


class RevisionStore(Protocol):
    """The repository, as a search uses it. The simulations keep one in memory."""

    def read(self, path: str) -> bytes | None:
        """Return a file of the base commit."""

    def commit(self, files: Files) -> str:
        """Commit the files on top of the base, and return the revision."""

    def patch(self, revision: str) -> bytes:
        """Return a revision's diff against the base."""


class CandidateRunner(Protocol):
    """The evaluation, as a search uses it."""

    @property
    def calls_per_case(self) -> int:
        """How many times each case is run."""

    @property
    def has_only_a_local_model(self) -> bool:
        """Whether its model is served here, where each change of prompt empties a cache."""

    def run_all(self, jobs: Sequence[tuple[str, Case]], stage: str) -> Iterator[Rollout]:
        """Run each revision on its case, side by side, and yield the scored rollouts in order.

        A caller that stops reading pays only for the runs that had already started.
        """

    def failed_check(self, revision: str) -> str | None:
        """Return how one of the project's checks failed, if one did."""


class SearchBudget(Protocol):
    """The task's limits, as a search uses them."""

    def holding_back(self, calls: int) -> AbstractContextManager[None]:
        """Keep so many calls from being spent inside the block."""

    def shortfall(self, calls: int) -> BudgetSpent | None:
        """Return the limit that so many more calls would pass, if any."""


@dataclass(frozen=True)
class EditingContext:
    """What a proposer needs to edit code."""

    task: TaskRun
    environment: Environment
    owned_paths: list[str]
    brain: MeteredBrain
    mask: Callable[[str], str]


@dataclass(frozen=True)
class ProposerContext:
    """What a proposer may use."""

    brain: Answerer | None = None
    workspace: EditingContext | None = None
    # For the brain: the goal, the owner's details and the recalled lessons.
    advice: str = ""
    # Records which lessons a reply used and rejected, and gives the rest of it.
    read_remarks: Callable[[str], str] = str
    swaps: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    # Whether each case's expected answer is one that the agent could give.
    has_examples: bool = False
    # Whether the scorer can tell the agent's own good runs, which may then serve as examples.
    has_good_runs: bool = False
    # Whether the scorer compares an output with its label, so that its form can make it fail.
    compares_text: bool = False
    # Asks a person whether to search despite a doubt about the baseline.
    confirm: Callable[[str], bool] = lambda _: True


@dataclass(frozen=True)
class SearchCases:
    """The cases that a search may see."""

    train: Sequence[Case]
    validation: Sequence[Case]
    # How many the dataset has, where `validation` is a sample of them.
    validation_total: int = 0


@dataclass(frozen=True)
class SearchProblem:
    """What a search starts from, and what it aims at."""

    base_revision: str
    slots: Mapping[str, Slot]
    cases: SearchCases
    objective: Objective
    earlier: PriorAttempts = field(default_factory=PriorAttempts)
    # No candidate may quote them.
    customer_words: CustomerWords = field(default=NO_CUSTOMER_WORDS, kw_only=True)
    # By address. A slot without one is an instruction.
    roles: Mapping[str, SlotRole] = field(default_factory=dict)
