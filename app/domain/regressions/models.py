"""The stored regression checks."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Record
from app.core.typed_json import TypedJson


class RegressionCheck(Record):
    """A regression check that showed a bug. Once frozen it can be retired, and never changed."""

    __tablename__ = "regression_checks"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), unique=True)
    issue_id: Mapped[UUID | None] = mapped_column(ForeignKey("issues.id"))
    trace_ids: Mapped[list[str]]
    title: Mapped[str]
    command: Mapped[str]
    # Path to text. They join the worktree in which the command runs.
    files: Mapped[dict[str, str]] = mapped_column(TypedJson(dict[str, str]))
    # How many passes in a row show that the bug is absent. Over 1 for an intermittent one.
    runs: Mapped[int]
    # The commit on which it failed, and how.
    base_revision: Mapped[str]
    failure: Mapped[str]
    # The verified repair, if there is one.
    improvement_id: Mapped[UUID | None] = mapped_column(ForeignKey("improvements.id"))
    retired_at: Mapped[datetime | None]
    retired_by: Mapped[str | None]
    retirement_note: Mapped[str | None]
