"""All that a search needs of the outside. The benchmarks fill these in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from app.domain.evaluation.models import Case
from app.domain.execution.rollouts import Rollout
from app.domain.search.models import Attempt
from app.domain.tasks.budget import BudgetSpent
from app.integrations.brains.profile import ModelProfile
from app.integrations.brains.reply import Reply

# Changes against the base commit. None deletes a file.
Files = Mapping[str, bytes | None]


class Revisions(Protocol):
    def read(self, path: str) -> bytes | None: ...

    def commit(self, files: Files) -> str: ...

    def patch(self, revision: str) -> bytes: ...


class Runner(Protocol):
    @property
    def calls_per_case(self) -> int: ...

    def results(self, revision: str, cases: Sequence[Case], stage: str) -> Iterator[Rollout]: ...

    def failed_check(self, revision: str) -> str | None: ...


class Allowance(Protocol):
    def holding_back(self, calls: int) -> AbstractContextManager[None]: ...

    def shortfall(self, calls: int) -> BudgetSpent | None: ...


class AttemptStore(Protocol):
    def save(self, attempt: Attempt) -> None:
        """Gives it its id. Saving the same number again replaces it."""


class Adviser(Protocol):
    @property
    def profile(self) -> ModelProfile: ...

    def ask(self, prompt: str) -> Reply: ...
