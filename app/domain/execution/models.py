"""The table of rollouts."""

from typing import Any
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.execution.rollouts import Ending, ToolUse, Turn


class RolloutRow(Record):
    """A stored rollout. That of a holdout case is as sealed as the case."""

    __tablename__ = "rollouts"
    __table_args__ = (Index(None, "task_id", "position"), Index(None, "task_id", "case_id"))

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    # Unknown for a run that 0.1.0 recorded, until its task resumes and scores it.
    case_id: Mapped[UUID | None] = mapped_column(ForeignKey("cases.id"))
    revision: Mapped[str | None]
    ending: Mapped[Ending]
    score: Mapped[float | None]
    output: Mapped[Any] = mapped_column(JSON, nullable=False)
    # The output as it came, where `output` had to be masked or is not valid in Postgres.
    encrypted_output: Mapped[str | None]
    error: Mapped[str | None]
    log: Mapped[str]
    latency_ms: Mapped[float | None]
    paused_ms: Mapped[float] = mapped_column(server_default="0")
    cost_usd: Mapped[float | None]
    tokens: Mapped[float | None]
    requests: Mapped[int] = mapped_column(server_default="0")
    feedback: Mapped[str | None]
    scorer_failed: Mapped[bool] = mapped_column(server_default="false")
    failed_step: Mapped[int | None]
    failed_tool: Mapped[str | None]
    turns: Mapped[tuple[Turn, ...]] = mapped_column(
        TypedJson(tuple[Turn, ...]), server_default="[]"
    )
    reported_calls: Mapped[tuple[ToolUse, ...]] = mapped_column(
        TypedJson(tuple[ToolUse, ...]), server_default="[]"
    )
    retry_after: Mapped[float | None]
    is_outage: Mapped[bool] = mapped_column(server_default="false")
    answered_share: Mapped[float | None]
    # Compressed JSON, in which each message stands once. See rollout_store.py.
    steps: Mapped[bytes | None] = mapped_column(deferred=True)
