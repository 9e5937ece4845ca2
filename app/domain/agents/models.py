"""The table of agents, and the types of its JSON columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint, select
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, Session, mapped_column, object_session

from app.config import DRAFTED_RUN, AgentConfig
from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.agents.matching import Marks
from app.domain.traces import Selector
from app.scanner import SystemGraph
from app.slots import SlotRole, split_address


class AgentOrigin(StrEnum):
    """How Ratchet learnt of an agent."""

    CODE = "code"
    TRACES = "traces"
    HAND = "hand"


@dataclass(frozen=True)
class BoundSlot:
    """A slot that holds one of an agent's prompts."""

    path: str
    # None until a scan finds it.
    line: int | None
    # Its address, such as agent.py#SYSTEM.
    slot: str
    role: SlotRole = field(default_factory=SlotRole)

    @classmethod
    def at(cls, slot: str, line: int | None = None, role: SlotRole | None = None) -> Self:
        """Return the slot with this address."""
        return cls(split_address(slot)[0], line, slot, role or SlotRole())

    @property
    def name(self) -> str:
        """What a person calls it."""
        return self.role.name or self.slot


@dataclass(frozen=True)
class DetectedBinding:
    """What the last scan found of an agent, before a person's edits."""

    marks: Marks
    model: str | None = None
    tools: list[str] = field(default_factory=list)
    prompts: list[BoundSlot] = field(default_factory=list)
    tool_paths: list[str] = field(default_factory=list)
    # The package of its framework, and the variables that its provider needs.
    package: str | None = None
    variables: list[str] = field(default_factory=list)
    # Of its tools, their parameters and its handoffs.
    descriptions: list[BoundSlot] = field(default_factory=list)
    system: SystemGraph | None = None
    is_entry: bool = True
    # The start of each slot's text, by address.
    texts: dict[str, str] = field(default_factory=dict)


class Agent(Record):
    """An agent of a project, with its binding."""

    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    origin: Mapped[AgentOrigin] = mapped_column(default=AgentOrigin.CODE)
    # False once a scan no longer finds it. Its history stays.
    present: Mapped[bool] = mapped_column(default=True)
    excluded: Mapped[bool] = mapped_column(default=False)
    # Whether its prompts, code and pull requests may hold customers' words from production.
    may_quote_customers: Mapped[bool] = mapped_column(default=False, server_default="false")
    framework: Mapped[str | None]
    # Its definition site. An agent that is known from traces alone has none.
    path: Mapped[str | None]
    line: Mapped[int | None]
    model: Mapped[str | None]
    tools: Mapped[list[str]] = mapped_column(default=list)
    prompts: Mapped[list[BoundSlot]] = mapped_column(TypedJson(list[BoundSlot]), default=list)
    owned_paths: Mapped[list[str]] = mapped_column(default=list)
    memory_store: Mapped[str | None]
    # Which traces are its own. Only a person confirms one.
    selector: Mapped[Selector | None] = mapped_column(TypedJson(Selector))
    selector_confirmed: Mapped[bool] = mapped_column(default=False)
    # The fields that a person has set. Nothing else overwrites them.
    edited: Mapped[list[str]] = mapped_column(default=list)
    detected: Mapped[DetectedBinding | None] = mapped_column(TypedJson(DetectedBinding))
    # The secrets that a person has granted it, and those that it must not get, whatever names them.
    granted: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    revoked: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # The agent that this one became part of. The row stays, so that its id and slug lead there.
    joined_id: Mapped[UUID | None] = mapped_column(ForeignKey("agents.id"))
    # Its table in ratchet.toml.
    config: Mapped[AgentConfig | None] = mapped_column(TypedJson(AgentConfig))

    @property
    def declared(self) -> AgentConfig:
        """Its table in ratchet.toml, or the defaults if it has none."""
        return self.config or AgentConfig()

    @property
    def effective_selector(self) -> Selector:
        """Its selector, or one that takes no trace if it has none."""
        return self.selector or Selector()

    @property
    def slots(self) -> list[str]:
        """The addresses of its prompts."""
        return [prompt.slot for prompt in self.prompts]

    @property
    def system(self) -> SystemGraph | None:
        """The graph of all that it can hand off to or call. None if it works alone."""
        return self.detected.system if self.detected else None

    @property
    def is_entry(self) -> bool:
        """Whether a run starts at it, and not at another agent that leads to it."""
        return not self.detected or self.detected.is_entry

    @property
    def members(self) -> list["Agent"]:
        """The active agents of its system, itself first."""
        return [self, *(each for each in self._others() if each.active)]

    def _others(self) -> list["Agent"]:
        session = object_session(self)
        if not self.system or not session:
            return []
        ids = [UUID(node.agent) for node in self.system.members[1:] if node.agent]
        return list(filter(None, (session.get(Agent, each) for each in ids)))

    @property
    def own_slots(self) -> list[BoundSlot]:
        """Its prompts and, unless a person has listed those, its descriptions."""
        if "prompts" in self.edited or not self.detected:
            return self.prompts
        return [*self.prompts, *self.detected.descriptions]

    @property
    def system_slots(self) -> list[BoundSlot]:
        """All that Go may rewrite, with descriptions last. A person's list is taken as it is."""
        if self.config and self.config.is_prompt_only and not self.config.replay:
            return self.prompts
        if self.declared.prompts or "prompts" in self.edited:
            return self.own_slots
        owned, by_address = self.system_paths, dict[str, BoundSlot]()
        # A team lists its members' prompts as its own.
        excluded = [slot for each in self._others() if not each.active for slot in each.prompts]
        for slot in (slot for member in self.members for slot in member.own_slots):
            if slot not in excluded and (slot in self.prompts or is_owned(slot.path, owned)):
                by_address.setdefault(slot.slot, slot)
        return sorted(by_address.values(), key=lambda slot: slot.role.is_description)

    @property
    def system_paths(self) -> list[str]:
        """The paths that it and its members own. A person's list is taken as it is."""
        if "owned_paths" in self.edited:
            return self.owned_paths
        # What a member's table adds is for that member's own runner.
        others = (set(each.owned_paths) - set(each.declared.owns) for each in self.members[1:])
        return sorted(set(self.owned_paths).union(*others))

    @property
    def prompt_paths(self) -> list[str]:
        """The files that hold its prompts."""
        return list(dict.fromkeys(prompt.path for prompt in self.prompts))

    @property
    def variables(self) -> list[str]:
        """The variables that its code is granted, unless a person has revoked them.

        These are `env` in ratchet.toml, and its provider's if Go drafts its runner.
        """
        config = self.config or AgentConfig(run=DRAFTED_RUN)
        detected = self.detected.variables if self.detected else []
        is_drafted = config.run == DRAFTED_RUN and not config.model
        return self.unrevoked([*config.env, *(detected if is_drafted else [])])

    def unrevoked(self, names: Iterable[str]) -> list[str]:
        """Return each of these variables once, but for those that a person has revoked."""
        return [name for name in dict.fromkeys(names) if name not in (self.revoked or ())]

    @hybrid_property
    def active(self) -> bool:
        """Whether it is still in the project, and not excluded."""
        # Operators that mean the same in Python and in SQL.
        return self.present & (self.excluded == False)  # noqa: E712


def agents_of(session: Session, project_id: UUID) -> list[Agent]:
    """Return a project's agents, oldest first."""
    agents = select(Agent).where(Agent.project_id == project_id, Agent.joined_id.is_(None))
    return list(session.scalars(agents.order_by(Agent.position)))


def current_agent_id(session: Session, agent_id: UUID) -> UUID:
    """Return the id of the agent that this one was joined to, or else its own."""
    return session.scalar(select(Agent.joined_id).filter_by(id=agent_id)) or agent_id


def is_owned(path: str, owned_paths: Iterable[str]) -> bool:
    """Return whether a file is one of the owned paths, or lies below one."""
    return any(
        owned == "." or f"{path}/".startswith(f"{owned.rstrip('/')}/") for owned in owned_paths
    )
