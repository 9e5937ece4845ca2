"""What a scan returns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from app.config import AgentConfig
from app.scanner.graph import LinkKind, SystemGraph
from app.slots import SlotRole

# A call, by its file and its place in it.
Position = tuple[str, int]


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
    role: SlotRole = field(default=SlotRole(), compare=False, repr=False)
    # The text with its variables, where `text` lacks them.
    written: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class AgentReference:
    """A value that may be an agent: by the calls that may define it, or else by its name."""

    calls: tuple[Position, ...] = ()
    name: str = ""
    # Whether it means only an agent that runs in the call that defines it.
    is_run: bool = False


@dataclass(frozen=True)
class FoundLink:
    """A way from an agent, or from a part of it, to an agent or to one of its own steps."""

    kind: LinkKind
    # A step is given by its name.
    target: AgentReference | str
    source: AgentReference | str | None = None
    # The tool by which the model takes it, and whether that has a description of its own.
    tool: str | None = None
    is_described: bool = False
    # Those that are not among the descriptions of the agent's tools.
    descriptions: tuple[PromptSite, ...] = ()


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
    # Of its tools, their parameters and its handoffs.
    descriptions: list[PromptSite] = field(default_factory=list)
    # Its description of itself, for the agents that may turn to it.
    summary: list[PromptSite] = field(default_factory=list)
    # The calls that define it.
    calls: list[Position] = field(default_factory=list)
    # Whether those calls run it, as generateText(…) does and Agent(…) does not.
    runs_at_once: bool = False
    links: list[FoundLink] = field(default_factory=list)
    # None for an agent that leads nowhere.
    system: SystemGraph | None = None
    # False where it is reached from another agent, at which a run starts.
    is_entry: bool = True
    # The slots of the other members of its system.
    member_slots: list[PromptSite] = field(default_factory=list)

    @property
    def key(self) -> str:
        """What tells it from the other agents of a scan."""
        return f"{self.path}:{self.calls[0][1] if self.calls else self.name}"

    @property
    def reference(self) -> AgentReference:
        """What a link to it holds."""
        return AgentReference(tuple(self.calls))

    @property
    def slots(self) -> list[PromptSite]:
        """All that Go may rewrite when it takes this agent, with descriptions last."""
        sites = dict.fromkeys([*self.prompts, *self.descriptions, *self.member_slots])
        return sorted(sites, key=lambda site: site.role.is_description)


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


def unique_names(names: Iterable[str]) -> list[str]:
    """Return the names, with a number after each repeated one."""
    counts, unique = Counter[str](), []
    for name in names:
        counts[name] += 1
        unique.append(name if counts[name] == 1 else f"{name}~{counts[name]}")
    return unique
