"""The state of one preparation: the agent, the task's services, and what has been drafted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any, Self, TypeVar
from uuid import UUID

from app.config import DRAFTED_RUN, AgentConfig
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.agents import Agent, is_owned
from app.domain.datasets import Dataset
from app.domain.evaluation import Consent, DraftRecord, Evaluator, dependencies_of
from app.domain.execution import TRACING_OFF, Dependencies, ProjectLayout
from app.domain.projects import ProjectSource
from app.domain.secrets import names_in, read_env_file, values_in, variables_for
from app.domain.tasks import EvaluateInput, GoInput, MeteredBrain, Question, TaskRun
from app.integrations.models import Models
from app.slots import SlotRole
from app.syntax import Language, language_of

T = TypeVar("T")

_MOST_CODE_FILES = 30


@dataclass(frozen=True)
class AgentSnapshot:
    """An agent as it was at the task's commit. A later scan does not change it."""

    name: str
    framework: str | None
    path: str | None
    anchor: str
    prompts: list[str]
    owned_paths: list[str]
    variables: list[str]
    # Its table in ratchet.toml.
    table: AgentConfig | None
    fetches_its_prompt: bool = False
    model: str | None = None
    tools: list[str] = field(default_factory=list)
    # The names of the agents of its system, its own first. Empty for an agent that works alone.
    members: list[str] = field(default_factory=list)
    # By address, for `prompts` and for the descriptions of its system's tools and handoffs.
    roles: dict[str, SlotRole] = field(default_factory=dict)
    # Those of `prompts` that belong to other members.
    member_prompts: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, agent: Agent) -> Self:
        """Return a snapshot of a stored agent, with the slots and paths of its system."""
        slots, system = agent.system_slots, agent.system
        prompts = [each.slot for each in slots if not each.role.is_description]
        return cls(
            agent.name,
            agent.framework,
            agent.path,
            agent.detected.marks.anchor if agent.detected else "",
            prompts,
            agent.system_paths,
            agent.variables,
            agent.config,
            model=agent.model,
            tools=list(dict.fromkeys(tool for each in agent.members for tool in each.tools)),
            members=[node.name for node in system.members] if system and system.members[1:] else [],
            roles={each.slot: replace(each.role, name=each.name) for each in slots},
            member_prompts=[address for address in prompts if address not in agent.slots],
        )

    @property
    def descriptions(self) -> list[str]:
        """The addresses of the descriptions of its tools, their parameters and its handoffs."""
        return [address for address, role in self.roles.items() if role.is_description]

    @property
    def declared(self) -> AgentConfig:
        """Its table in ratchet.toml, or else a config that asks for a drafted runner."""
        return replace(self.table or AgentConfig(run=DRAFTED_RUN), prompts=self.prompts)

    @property
    def language(self) -> Language | None:
        """The language of its definition, or else of the first source file that it owns."""
        languages = map(language_of, [self.path or "", *self.owned_paths])
        return next(filter(None, languages), None)

    def owns(self, path: str) -> bool:
        """Return whether a path is among those that the agent owns."""
        return is_owned(path, self.owned_paths)


class Unmeasurable(Exception):
    """The agent cannot be measured. For Go that is a result, and no failure of the task."""

    def __init__(
        self, reason: str, dataset_id: UUID | None = None, notes: Sequence[str] = ()
    ) -> None:
        super().__init__(reason)
        self.dataset_id, self.notes = dataset_id, list(notes)


@dataclass(frozen=True)
class _EnvFiles:
    # Each file's name, with the names of its variables.
    files: list[tuple[str, list[str]]]


class Part(StrEnum):
    """A part of an evaluator that Go can draft. All but the first are keys of ratchet.toml."""

    RUNNER = "runner"
    PROMPTS = "prompts"
    CASES = "cases"
    SCORER = "scorer"
    MODEL = "model"
    USER_MODEL = "user_model"
    REPLAY = "replay"
    ENV = "env"
    COPY = "copy"
    SETUP = "setup"
    PROMPT_VALUES = "prompt_values"


@dataclass
class EvaluatorDraft:
    """An evaluator in preparation, with the services that its drafting needs."""

    task: TaskRun[GoInput | EvaluateInput]
    options: GoInput
    source: ProjectSource
    agent: AgentSnapshot
    models: Models
    mask: Callable[[str], str]
    brain: MeteredBrain | None
    # The evaluator that was last used when this task began.
    last: Evaluator | None
    memory_digest: str | None
    # Known once the cases are chosen.
    dataset: Dataset | None = None
    # Which version of it that is.
    dataset_notes: list[str] = field(default_factory=list)
    # A sentence on each part that ratchet.toml did not give.
    parts: dict[Part, str] = field(default_factory=dict)
    # How often a person has been asked to mend something. Each round checks everything again.
    round: int = 0
    # What a person accepted of the plan.
    consent: Consent | None = None
    # For the plan's estimate: the most runs, the size of the prompts, and RATCHET_MODEL_PRICES.
    planned_runs: int = 0
    turns_a_run: float = 1
    prompt_characters: int = 0
    stated_prices: str | None = None

    @property
    def is_for_search(self) -> bool:
        """Whether the task is a Go, and not `ratchet eval`."""
        return isinstance(self.task.input, GoInput)

    @property
    def brain_name(self) -> str | None:
        """The name of the brain's model, if there is a brain."""
        return str(self.brain.model) if self.brain else None

    @property
    def remembered(self) -> DraftRecord:
        """What the last preparation recorded beside its config."""
        return (self.last.draft if self.last else None) or DraftRecord()

    def reuse(self, part: Part) -> Any:
        """Return the value that was last drafted for a key, if any, and note it as drafted."""
        if self.last and (sentence := self.remembered.parts.get(part)):
            self.parts[part] = sentence
            return getattr(self.last.config, part)
        return None

    @cached_property
    def code(self) -> dict[str, str]:
        """The source that the agent owns, its definition first."""
        paths = [path for path in self.source.paths if language_of(path) and self.agent.owns(path)]
        paths.sort(key=lambda path: path != self.agent.path)
        return {path: text for path in paths[:_MOST_CODE_FILES] if (text := self.text_of(path))}

    @cached_property
    def layout(self) -> ProjectLayout:
        """Where the application starts, and where its manifests and .env files are."""
        return ProjectLayout(self.source, self.agent.path, self.agent.declared)

    def dependencies(self, config: AgentConfig) -> Dependencies:
        """Return what the agent needs installed under this config."""
        return dependencies_of(self.task, self.source, self.options.agent_id, config)

    @property
    def env_files(self) -> dict[str, list[str]]:
        """The .env files that the agent could get, each with the names of its variables."""
        found = self.task.step(
            f"env files {self.round}", lambda _: self._find_env_files(), _EnvFiles
        )
        return dict(found.files)

    @cached_property
    def example_variables(self) -> list[str]:
        """The variables that the nearest .env.example lists."""
        for name in self.layout.example_env_files[:1]:
            with suppress(InvalidInput):
                listed = names_in(read_env_file(self.source.folder / name))
                return [each for each in listed if each not in TRACING_OFF]
        return []

    def granted_names(self, names: list[str]) -> list[str]:
        """Return those of these variables that are set, and those that go with their keys."""
        with transaction() as session:
            return sorted(variables_for(session, self.options.agent_id, names))

    def given_names(self, config: AgentConfig) -> set[str]:
        """Return the names of all variables that this config gives the agent."""
        in_files = (name for file in config.copy for name in self.env_files.get(file, []))
        served = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"] if config.model else []
        return {*self.granted_names(config.env), *in_files, *served}

    def _find_env_files(self) -> _EnvFiles:
        files = []
        for name in self.layout.env_files:
            # One that is not text, such as an encrypted one, is of no use to the agent.
            with suppress(InvalidInput):
                files.append((name, list(values_in(read_env_file(self.source.folder / name), {}))))
        return _EnvFiles(files)

    def text_of(self, path: str) -> str:
        """Return a committed file's text, which is empty if it cannot be read."""
        try:
            return (self.source.read(path) or b"").decode(errors="replace")
        except InvalidInput:
            return ""

    def ask_until(self, key: str, text: str, accept: Callable[[str], T]) -> T:
        """Ask a person until `accept` takes the answer, and show why it refused one."""
        problem = ""
        for number in count(1):
            answer = self.task.ask(Question(f"{key} {number}", problem + text)).strip()
            try:
                return accept(answer)
            except InvalidInput as error:
                problem = f"{error}\n"
        raise AssertionError
