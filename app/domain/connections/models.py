"""The tables of connections, and of the attempts to pull from them."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.tasks import GOING, Task


class Connection(Record):
    """A provider from which a project's traces can be pulled. By itself it collects nothing."""

    __tablename__ = "connections"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    provider: Mapped[str]
    url: Mapped[str]
    # The project at the provider, unless its credentials say which.
    source_project: Mapped[str | None]
    workspace: Mapped[str | None]
    encrypted_credentials: Mapped[str | None]
    overlap_minutes: Mapped[int]

    @property
    def has_credentials(self) -> bool:
        """Whether credentials are stored."""
        return self.encrypted_credentials is not None


class AcquisitionState(StrEnum):
    """How far an acquisition has come."""

    RUNNING = "running"
    COMPLETE = "complete"
    PARTIAL = "partial"


class StopReason(StrEnum):
    """Why an acquisition is partial."""

    LIMIT = "limit"
    CREDENTIALS = "credentials"
    EVIDENCE_BUDGET = "evidence_budget"
    RATE_LIMIT = "rate_limit"
    PROVIDER = "provider"
    MISSED_TRACES = "missed_traces"


@dataclass(frozen=True)
class Bookmark:
    """Where a pull goes on: a page at the provider, and the traces of it that are done."""

    version: str | None = None
    cursor: str | None = None
    done: list[str] = field(default_factory=list)


class Acquisition(Record):
    """One attempt to pull a window. It is complete once the window is, by whichever attempts."""

    __tablename__ = "acquisitions"

    connection_id: Mapped[UUID] = mapped_column(
        ForeignKey("connections.id", ondelete="CASCADE"), index=True
    )
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    continues_id: Mapped[UUID | None]
    # A digest of where the connection led. What was pulled elsewhere covers nothing here.
    origin: Mapped[str]
    since: Mapped[datetime]
    until: Mapped[datetime]
    max_traces: Mapped[int]
    # Committed with each batch. None once the provider has listed the whole window.
    bookmark: Mapped[Bookmark | None] = mapped_column(TypedJson(Bookmark))
    # How far back its traces go, of which the newest come first. Only a backlog is sized by this.
    reached: Mapped[datetime | None]

    traces: Mapped[int] = mapped_column(default=0)
    # Of the whole window, so it includes those of the acquisitions that this one continues.
    missed_traces: Mapped[int] = mapped_column(default=0)
    new_spans: Mapped[int] = mapped_column(default=0)
    known_spans: Mapped[int] = mapped_column(default=0)
    rejected_spans: Mapped[int] = mapped_column(default=0)
    scores: Mapped[int] = mapped_column(default=0)
    notes: Mapped[list[str]] = mapped_column(default=list)

    stop: Mapped[StopReason | None]
    stop_message: Mapped[str | None]
    retry_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    task: Mapped[Task] = relationship(lazy="selectin")

    @property
    def state(self) -> AcquisitionState:
        """Its state. It is no column, since a cancelled or killed task cannot write one."""
        if self.finished_at:
            return AcquisitionState.PARTIAL if self.stop else AcquisitionState.COMPLETE
        is_going = self.task.state in GOING
        return AcquisitionState.RUNNING if is_going else AcquisitionState.PARTIAL

    @property
    def reason(self) -> str | None:
        """Why it is partial, or None if it is not."""
        if self.state is not AcquisitionState.PARTIAL:
            return None
        return self.stop_message or f"Its task stopped before it finished ({self.task.state})."

    @property
    def can_continue(self) -> bool:
        """Whether the provider has more of the window to list."""
        return self.bookmark is not None

    @property
    def needs_attention(self) -> bool:
        """Whether a person must act before another attempt can succeed."""
        return self.stop in (StopReason.CREDENTIALS, StopReason.EVIDENCE_BUDGET)
