"""All that a search needs of the outside. The benchmarks fill these in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.domain.search.models import Attempt
from app.domain.tasks import BudgetSpent
from app.integrations.brains import BrainReply, ModelProfile

# Changes against the base commit. None deletes a file.
Files = Mapping[str, bytes | None]


class RevisionStore(Protocol):
    def read(self, path: str) -> bytes | None: ...

    def commit(self, files: Files) -> str: ...

    def patch(self, revision: str) -> bytes: ...


class CandidateRunner(Protocol):
    @property
    def calls_per_case(self) -> int: ...

    def results(self, revision: str, cases: Sequence[Case], stage: str) -> Iterator[Rollout]: ...

    def failed_check(self, revision: str) -> str | None: ...


class SearchBudget(Protocol):
    def holding_back(self, calls: int) -> AbstractContextManager[None]: ...

    def shortfall(self, calls: int) -> BudgetSpent | None: ...


class AttemptStore(Protocol):
    def save(self, attempt: Attempt) -> None:
        """Gives it its id. Saving the same number again replaces it."""


class Adviser(Protocol):
    @property
    def profile(self) -> ModelProfile: ...

    def ask(self, prompt: str) -> BrainReply: ...
