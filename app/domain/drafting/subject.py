"""The agent that a task measures, as it was at the task's commit."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

from app.config import AgentConfig
from app.core.database import Json
from app.domain.agents import Agent, is_owned
from app.scanner import DRAFTED_RUN
from app.syntax import Language, language_of


@dataclass(frozen=True)
class AgentSnapshot:
    """It is stored in a step, so that a later scan changes nothing in a task that has begun."""

    name: str
    framework: str | None
    path: str | None
    anchor: str
    prompts: list[str]
    owned_paths: list[str]
    variables: list[str]
    # Its table in ratchet.toml.
    table: Json | None
    fetches_its_prompt: bool = False
    model: str | None = None
    tools: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, agent: Agent) -> Self:
        return cls(
            agent.name,
            agent.framework,
            agent.path,
            agent.detected.marks.anchor if agent.detected else "",
            agent.slots,
            agent.owned_paths,
            agent.variables,
            asdict(agent.config) if agent.config else None,
            model=agent.model,
            tools=agent.tools,
        )

    @property
    def declared(self) -> AgentConfig:
        return replace(AgentConfig(**self.table or {"run": DRAFTED_RUN}), prompts=self.prompts)

    @property
    def language(self) -> Language | None:
        languages = map(language_of, [self.path or "", *self.owned_paths])
        return next(filter(None, languages), None)

    def owns(self, path: str) -> bool:
        return is_owned(path, self.owned_paths)
