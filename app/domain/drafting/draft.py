"""What the parts of one preparation share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any, TypeVar
from uuid import UUID

from app.core.errors import InvalidInput
from app.domain.drafting.subject import Subject
from app.domain.evaluation.models import Evaluator
from app.domain.projects.sources import Source
from app.domain.tasks.metered_brain import MeteredBrain
from app.domain.tasks.questions import Question
from app.domain.tasks.run import TaskRun
from app.scanner.syntax.languages import language_of

T = TypeVar("T")

_MOST_CODE_FILES = 30


class Part(StrEnum):
    """Those after the first are keys of ratchet.toml."""

    RUNNER = "runner"
    PROMPTS = "prompts"
    CASES = "cases"
    SCORER = "scorer"
    MODEL = "model"
    ENV = "env"
    COPY = "copy"
    SETUP = "setup"


@dataclass
class Draft:
    task: TaskRun
    source: Source
    agent_id: UUID
    subject: Subject
    brain: MeteredBrain | None
    # The evaluator that was last used when this task began.
    last: Evaluator | None
    # A sentence on each part that ratchet.toml did not give.
    parts: dict[Part, str] = field(default_factory=dict)

    @property
    def goal(self) -> str:
        return self.task.input.get("goal") or "quality"

    @property
    def details(self) -> str | None:
        return self.task.input.get("details")

    def remembered(self, name: str) -> Any:
        """What the last preparation noted beside its config."""
        return (self.last.draft or {}).get(name) if self.last else None

    def reuse(self, part: Part) -> Any:
        """The value that was drafted for this key the last time, if one was."""
        if self.last and (sentence := (self.remembered("parts") or {}).get(part)):
            self.parts[part] = sentence
            return self.last.config[part]
        return None

    @cached_property
    def code(self) -> dict[str, str]:
        """The source that the agent owns, its definition first."""
        paths = [
            path for path in self.source.paths if language_of(path) and self.subject.owns(path)
        ]
        paths.sort(key=lambda path: path != self.subject.path)
        return {path: text for path in paths[:_MOST_CODE_FILES] if (text := self.text_of(path))}

    def text_of(self, path: str) -> str:
        try:
            return (self.source.read(path) or b"").decode(errors="replace")
        except InvalidInput:
            return ""

    def ask_until(self, key: str, text: str, accept: Callable[[str], T]) -> T:
        """An answer that `accept` refuses brings the question back, after the reason."""
        problem = ""
        for number in count(1):
            answer = self.task.ask(Question(f"{key} {number}", problem + text)).strip()
            try:
                return accept(answer)
            except InvalidInput as error:
                problem = f"{error}\n"
        raise AssertionError
