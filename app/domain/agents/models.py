from enum import StrEnum
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, select
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import Json, Record
from app.scanner import DRAFTED_RUN


class AgentOrigin(StrEnum):
    CODE = "code"
    TRACES = "traces"
    HAND = "hand"


class Agent(Record):
    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    origin: Mapped[AgentOrigin] = mapped_column(default=AgentOrigin.CODE)
    # False once a scan no longer finds it. Its history stays.
    present: Mapped[bool] = mapped_column(default=True)
    excluded: Mapped[bool] = mapped_column(default=False)
    framework: Mapped[str | None]
    # Its definition site. An agent that is known from traces alone has none.
    path: Mapped[str | None]
    line: Mapped[int | None]
    model: Mapped[str | None]
    tools: Mapped[list[str]] = mapped_column(default=list)
    # Its slots, as in PromptSlotSchema.
    prompts: Mapped[list[Json]] = mapped_column(JSON, default=list)
    owned_paths: Mapped[list[str]] = mapped_column(default=list)
    memory_store: Mapped[str | None]
    # Which traces are its own, as in SelectorSchema. Only a person confirms one.
    selector: Mapped[Json | None]
    selector_confirmed: Mapped[bool] = mapped_column(default=False)
    # The fields that a person has set. Nothing else overwrites them.
    edited: Mapped[list[str]] = mapped_column(default=list)
    # What the last scan found, by which the next one knows it again.
    detected: Mapped[Json | None]
    # Its table in ratchet.toml, as an AgentConfig.
    config: Mapped[Json | None]

    @property
    def prompt_paths(self) -> list[str]:
        return list(dict.fromkeys(prompt["path"] for prompt in self.prompts))

    @property
    def variables(self) -> list[str]:
        """What it is granted: `env` in ratchet.toml, and its provider's if Go writes its runner."""
        config = self.config or {"run": DRAFTED_RUN}
        detected = (self.detected or {}).get("variables", [])
        is_drafted = config.get("run") == DRAFTED_RUN and not config.get("model")
        return list(dict.fromkeys([*config.get("env", []), *(detected if is_drafted else [])]))

    @hybrid_property
    def active(self) -> bool:
        # Operators that mean the same in Python and in SQL.
        return self.present & (self.excluded == False)  # noqa: E712


def agents_of(session: Session, project_id: UUID) -> list[Agent]:
    """Return a project's agents, oldest first."""
    agents = select(Agent).where(Agent.project_id == project_id)
    return list(session.scalars(agents.order_by(Agent.position)))
