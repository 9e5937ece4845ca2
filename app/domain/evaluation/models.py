"""The table of frozen evaluators."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Json, Record


class Evaluator(Record):
    """Cases, runner and scorer, frozen. Scores are comparable only within one evaluator."""

    __tablename__ = "evaluators"
    __table_args__ = (UniqueConstraint("agent_id", "version"),)

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"))
    version: Mapped[int]
    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id"))
    # An AgentConfig.
    config: Mapped[Json]
    # Names the snapshot of the agent's memory. None when that was empty.
    memory_digest: Mapped[str | None]
    # What Ratchet wrote itself, where ratchet.toml did not say. Its `files` join each worktree.
    draft: Mapped[Json | None]
    # When a Go last froze or reused it.
    used_at: Mapped[datetime | None]
