"""What a scan returns."""

from dataclasses import dataclass, field

from app.config import AgentConfig


@dataclass(frozen=True)
class PromptSite:
    """The place in which a prompt is written."""

    path: str
    line: int
    # Its address, as under `prompts` in ratchet.toml.
    slot: str
    text: str = field(default="", compare=False, repr=False)
    # False for an address in ratchet.toml at which no prompt could be read.
    opens: bool = field(default=True, compare=False, repr=False)


@dataclass(frozen=True)
class FoundAgent:
    """An agent as the code or ratchet.toml shows it."""

    name: str
    path: str
    line: int
    framework: str
    # Where it stands in its file, by the names around it. Unlike the line, it outlasts edits.
    anchor: str = ""
    prompts: list[PromptSite] = field(default_factory=list)
    model: str | None = None
    tools: list[str] = field(default_factory=list)
    # The files that define its tools, and a graph's nodes.
    tool_paths: list[str] = field(default_factory=list)
    # The Python package that it was built with.
    package: str | None = None
    # The variables by which it finds its model's provider.
    variables: list[str] = field(default_factory=list)
    config: AgentConfig | None = None
    # For a team, such as a crew: the names of its agents.
    members: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Skipped:
    """A file or folder that a scan left out, and why."""

    path: str
    reason: str


@dataclass(frozen=True)
class Scan:
    """The agents and teams of a project, and what was skipped."""

    agents: list[FoundAgent]
    skipped: list[Skipped]
    # They have no instructions of their own, and Go runs each as one agent.
    teams: list[FoundAgent] = field(default_factory=list)
