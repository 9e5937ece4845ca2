"""What a scan returns."""

from dataclasses import dataclass, field

from app.scanner.config import AgentConfig


@dataclass(frozen=True)
class PromptSite:
    path: str
    line: int = 1


@dataclass(frozen=True)
class FoundAgent:
    name: str
    path: str
    line: int
    framework: str
    prompts: list[PromptSite] = field(default_factory=list)
    model: str | None = None
    config: AgentConfig | None = None


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Scan:
    agents: list[FoundAgent]
    skipped: list[Skipped]
