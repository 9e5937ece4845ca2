"""The tables of lessons and of agents' own memory, and full-text queries on them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Computed,
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    cast,
    func,
)
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, Record
from app.core.text import storable
from app.core.typed_json import TypedJson

_LONGEST_QUERY = 4000


class LessonKind(StrEnum):
    """The outcome that a lesson records."""

    VERIFIED = "verified"
    NOT_VERIFIED = "not_verified"
    FAILED = "failed"
    REJECTED = "rejected"  # By a person.
    IMPROVED = "improved"  # In production, as is the next.
    REGRESSED = "regressed"


class Stance(StrEnum):
    """What a task did with a lesson."""

    RECALLED = "recalled"
    USED = "used"
    REJECTED = "rejected"
    REFUSED = "refused"  # The brain named a lesson that it was not given.


@dataclass(frozen=True)
class LessonEvidence:
    """A record that supports a lesson, such as a task, an improvement or an observation."""

    kind: str
    id: UUID | str


@dataclass(frozen=True)
class LessonWording:
    """What one version of a lesson says."""

    kind: LessonKind
    title: str
    text: str
    uncertainty: str
    evidence: list[LessonEvidence]


@dataclass(frozen=True)
class LessonDraft:
    """A version that is still to be written."""

    agent_id: UUID | None
    wording: LessonWording
    keep_first: bool = False


class _Wording:
    version: Mapped[int]
    kind: Mapped[LessonKind]
    title: Mapped[str]
    text: Mapped[str]
    uncertainty: Mapped[str]
    evidence: Mapped[list[LessonEvidence]] = mapped_column(TypedJson(list[LessonEvidence]))


class Lesson(_Wording, Record):
    """What Ratchet remembers of an outcome, for later tasks.

    The row repeats its newest version, so that a list or a search reads one table.
    """

    __tablename__ = "lessons"
    __table_args__ = (
        UniqueConstraint("project_id", "key"),
        Index(None, "words", postgresql_using="gin"),
    )

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    agent_id: Mapped[UUID | None] = mapped_column(ForeignKey("agents.id"), index=True)
    key: Mapped[str]
    updated_at: Mapped[datetime]
    retired_at: Mapped[datetime | None]
    retired_by: Mapped[str | None]
    retired_reason: Mapped[str | None]
    words: Mapped[str] = mapped_column(
        TSVECTOR,
        Computed("to_tsvector('english', title || ' ' || text)", persisted=True),
        deferred=True,
    )

    @property
    def label(self) -> str:
        """Its id in prompts, where a UUID would cost many tokens and be miscopied."""
        return f"L{self.position}"


class LessonVersion(_Wording, Record):
    """One version of a lesson."""

    __tablename__ = "lesson_versions"
    __table_args__ = (UniqueConstraint("lesson_id", "version"),)

    lesson_id: Mapped[UUID] = mapped_column(ForeignKey("lessons.id"))


class LessonUse(Record):
    """A record that a task recalled a lesson, or of what its brain first said of it."""

    __tablename__ = "lesson_uses"
    __table_args__ = (UniqueConstraint("task_id", "label", "stance"),)

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    label: Mapped[str]
    stance: Mapped[Stance]
    reason: Mapped[str | None]
    # None when it was refused.
    lesson_id: Mapped[UUID | None] = mapped_column(ForeignKey("lessons.id"), index=True)
    version: Mapped[int | None]
    title: Mapped[str | None]


class PendingLesson(Record):
    """A write that failed, or that waits behind one which did."""

    __tablename__ = "pending_lessons"

    project_id: Mapped[UUID]
    key: Mapped[str]
    draft: Mapped[LessonDraft] = mapped_column(TypedJson(LessonDraft))
    failures: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(index=True)


class _Entry:
    key: Mapped[str] = mapped_column(primary_key=True, sort_order=1)
    text: Mapped[str]
    updated_at: Mapped[datetime]
    words: Mapped[str] = mapped_column(
        TSVECTOR,
        Computed("to_tsvector('english', key || ' ' || text)", persisted=True),
        deferred=True,
    )


class MemoryEntry(_Entry, Base):
    """What an agent keeps for itself."""

    __tablename__ = "memory_entries"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), primary_key=True)


class FrozenEntry(_Entry, Base):
    """An entry of a snapshot. The digest is that of all the snapshot's keys and texts."""

    __tablename__ = "frozen_entries"

    digest: Mapped[str] = mapped_column(primary_key=True)


def any_word(query: str) -> ColumnElement[Any]:
    """Return a query that matches any word of a text. None of the text acts as an operator."""
    every_word = func.plainto_tsquery("english", storable(query[:_LONGEST_QUERY]))
    return cast(func.replace(cast(every_word, Text), "' & '", "' | '"), TSQUERY)
