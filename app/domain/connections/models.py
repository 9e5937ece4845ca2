from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Json, Record
from app.domain.tasks import GOING, Task


class Connection(Record):
    """Where a project's traces can be pulled from. By itself it collects nothing."""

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
        return self.encrypted_credentials is not None


class AcquisitionState(StrEnum):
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
    # A Bookmark, committed with each batch. None once the provider has listed the whole window.
    bookmark: Mapped[Json | None]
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
        """A task that is cancelled or killed can write nothing more, so this is not a column."""
        if self.finished_at:
            return AcquisitionState.PARTIAL if self.stop else AcquisitionState.COMPLETE
        is_going = self.task.state in GOING
        return AcquisitionState.RUNNING if is_going else AcquisitionState.PARTIAL

    @property
    def reason(self) -> str | None:
        if self.state is not AcquisitionState.PARTIAL:
            return None
        return self.stop_message or f"Its task stopped before it finished ({self.task.state})."

    @property
    def can_continue(self) -> bool:
        return self.bookmark is not None

    @property
    def needs_attention(self) -> bool:
        """Trying again is of no use until a person has acted."""
        return self.stop in (StopReason.CREDENTIALS, StopReason.EVIDENCE_BUDGET)
