"""What the parts of one preparation share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any, TypeVar
from uuid import UUID

from app.config import AgentConfig
from app.core.database import Json, transaction
from app.core.errors import InvalidInput
from app.domain.drafting.subject import AgentSnapshot
from app.domain.evaluation import Consent, DraftRecord, Evaluator, dependencies_of
from app.domain.execution import Dependencies, ProjectLayout
from app.domain.projects import ProjectSource
from app.domain.secrets import granted_variables, names_in, read_env_file, values_in
from app.domain.tasks import GoInput, MeteredBrain, Question, TaskRun
from app.integrations.runners import TRACING_OFF
from app.scanner import with_companions
from app.syntax import language_of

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
    PROMPT_VALUES = "prompt_values"


@dataclass
class EvaluatorDraft:
    task: TaskRun
    options: GoInput
    source: ProjectSource
    agent_id: UUID
    subject: AgentSnapshot
    brain: MeteredBrain | None
    # The evaluator that was last used when this task began.
    last: Evaluator | None
    # A sentence on each part that ratchet.toml did not give.
    parts: dict[Part, str] = field(default_factory=dict)
    # How often a person has been asked to mend something. Each round looks afresh.
    round: int = 0
    # What a person accepted of the plan.
    consent: Consent | None = None
    # For the plan's estimate: the most runs, the size of the prompts, and RATCHET_MODEL_PRICES.
    planned_runs: int = 0
    prompt_characters: int = 0
    stated_prices: str | None = None

    @property
    def is_for_search(self) -> bool:
        return self.options is self.task.input

    @property
    def remembered(self) -> DraftRecord:
        """What the last preparation noted beside its config."""
        return (self.last.draft if self.last else None) or DraftRecord()

    def reuse(self, part: Part) -> Any:
        """The value that was drafted for this key the last time, if one was."""
        if self.last and (sentence := self.remembered.parts.get(part)):
            self.parts[part] = sentence
            return getattr(self.last.config, part)
        return None

    @cached_property
    def code(self) -> dict[str, str]:
        """The source that the agent owns, its definition first."""
        paths = [
            path for path in self.source.paths if language_of(path) and self.subject.owns(path)
        ]
        paths.sort(key=lambda path: path != self.subject.path)
        return {path: text for path in paths[:_MOST_CODE_FILES] if (text := self.text_of(path))}

    @cached_property
    def layout(self) -> ProjectLayout:
        return ProjectLayout(self.source, self.subject.path, self.subject.declared)

    def dependencies(self, config: AgentConfig) -> Dependencies:
        return dependencies_of(self.task, self.source, self.agent_id, config)

    @property
    def env_files(self) -> dict[str, list[str]]:
        """The .env files that the agent could get, each with the names of its variables."""
        stored = self.task.step(f"env files {self.round}", lambda _: self._find_env_files())
        return dict(stored["files"])

    @cached_property
    def example_variables(self) -> list[str]:
        """The variables that the nearest .env.example lists."""
        for name in self.layout.example_env_files[:1]:
            with suppress(InvalidInput):
                listed = names_in(read_env_file(self.source.folder / name))
                return [each for each in listed if each not in TRACING_OFF]
        return []

    def granted_names(self, names: list[str]) -> list[str]:
        """Return those that are set, with the variables that go with a provider's key."""
        with transaction() as session:
            return sorted(
                granted_variables(session, self.source.project_id, with_companions(names))
            )

    def given_names(self, config: AgentConfig) -> set[str]:
        """Return the names of all variables that this config gives the agent."""
        in_files = (name for file in config.copy for name in self.env_files.get(file, []))
        served = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"] if config.model else []
        return {*self.granted_names(config.env), *in_files, *served}

    def _find_env_files(self) -> Json:
        files = []
        for name in self.layout.env_files:
            # One that is not text, such as an encrypted one, is of no use to the agent.
            with suppress(InvalidInput):
                files.append([name, list(values_in(read_env_file(self.source.folder / name), {}))])
        return {"files": files}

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
