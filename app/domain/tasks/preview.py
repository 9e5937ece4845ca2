"""Stand-ins for a task and its brain, with which a workflow's own code says what it would do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, NoReturn
from uuid import uuid4

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.typed_json import to_json
from app.domain.tasks.budget import DEFAULT_COST_LIMIT_USD, Limits
from app.domain.tasks.metered_brain import MeteredBrain
from app.domain.tasks.models import CallKind, Question, Task
from app.domain.tasks.run import NeedsInput, TaskRun
from app.domain.tasks.workflows import Input, Workflow

_YES = "yes"


class NeedsModel(Exception):
    """What happens next depends on a model's reply, which a preview does not pay for."""


class TaskPreview(TaskRun[Input]):
    """A task that is never stored, and calls no model. It gathers the questions that it meets."""

    is_preview = True

    def __init__(self, workflow: Workflow[Input, Any], given: Input, limits: Limits) -> None:
        if is_default := limits.max_cost_usd is None:
            limits = replace(limits, max_cost_usd=DEFAULT_COST_LIMIT_USD)
        unspent = {"token": 0, "calls": 0, "brain_calls": 0, "seconds": 0}
        stored = to_json(given, workflow.input)
        task = Task(id=uuid4(), kind=workflow.kind, input=stored, **unspent, **asdict(limits))
        task.cost_limit_is_default = is_default
        super().__init__(task, workflow.input)
        self.questions: list[Question] = []

    def step(self, name: str, work: Callable[[Session], Any], returns: Any = object) -> Any:
        """Do the work once, and keep its result in memory."""
        if name not in self._steps:
            with transaction() as session:
                self._steps[name] = work(session)
        return self._steps[name]

    def result_of(self, name: str) -> Any:
        """Return the result of a step, or None if that has not ended."""
        return self._steps.get(name)

    def call(self, kind: CallKind, *_: Any, **__: Any) -> Any:
        """Let the test of a model pass, and raise NeedsModel for any other call."""
        if kind is not CallKind.PROBE:
            raise NeedsModel

    def ask(self, question: Question) -> str:
        """Note a question. Go on if it only asks for consent, and else raise NeedsInput."""
        self.questions.append(question)
        if _YES in (question.choices or ()):
            return _YES
        raise NeedsInput(question)

    def announce(self, key: str, text: str) -> None:
        """Tell nobody."""

    def report(self, stage: str, done: int | None = None, total: int | None = None) -> None:
        """Show no progress."""

    @contextmanager
    def fenced(self) -> Iterator[Session]:
        """Open a plain transaction, since there is no lease."""
        with transaction() as session:
            yield session


class BrainPreview(MeteredBrain):
    """A brain that has a name, and is never loaded or asked."""

    @cached_property
    def profile(self) -> NoReturn:
        """Raises NeedsModel, since only the model's server knows its sizes."""
        raise NeedsModel

    def check(self) -> None:
        """Take the model to be working."""

    def ask(self, *_: Any, **__: Any) -> NoReturn:
        """Raise NeedsModel."""
        raise NeedsModel
