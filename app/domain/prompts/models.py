"""The tables of the prompt registry."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Base, Record
from app.core.typed_json import TypedJson
from app.domain.agents import Agent


class RegisteredAgent(Base):
    """An agent with the slug by which the registry and the approval loop name it."""

    __tablename__ = "agent_slugs"

    agent_id: Mapped[UUID] = mapped_column(
        ForeignKey("agents.id", ondelete="CASCADE"), primary_key=True
    )
    # It outlasts a change of the agent's name, since running agents hold it.
    slug: Mapped[str] = mapped_column(unique=True)
    # The slug without a project's prefix, by which the agent is found within its project.
    stem: Mapped[str] = mapped_column(index=True)
    # When it got its first event or prompt.
    joined_at: Mapped[datetime | None] = mapped_column(index=True)

    agent: Mapped[Agent] = relationship(lazy="joined", innerjoin=True)


class VersionState(StrEnum):
    """Whether a version of a prompt is, was, or has never been active."""

    DRAFT = "draft"
    ACTIVE = "active"
    # It was active once, so a rollback may return to it.
    RETIRED = "retired"


@dataclass(frozen=True)
class Activation:
    """One time that a version was made the active prompt."""

    by: str
    at: datetime
    # The version that was active until then.
    replaced: int | None


class PromptVersion(Record):
    """One version of an agent's prompt. Its number and text never change."""

    __tablename__ = "prompt_versions"
    __table_args__ = (
        UniqueConstraint("agent_id", "version"),
        Index("one_active_prompt", "agent_id", unique=True, postgresql_where="state = 'active'"),
    )

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agent_slugs.agent_id"))
    version: Mapped[int]
    text: Mapped[str]
    # Of the text. Agents report it with their events.
    revision: Mapped[str]
    author: Mapped[str]
    state: Mapped[VersionState]
    # The version that it replaced when it was approved, which is where a rollback goes.
    replaced_version: Mapped[int | None]
    # Of the last time that it became active.
    activated_at: Mapped[datetime | None]
    activated_by: Mapped[str | None]
    activations: Mapped[list[Activation]] = mapped_column(
        TypedJson(list[Activation]), default=list, server_default="[]"
    )

    registered: Mapped[RegisteredAgent] = relationship(lazy="joined", innerjoin=True)
