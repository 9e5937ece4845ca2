"""The record of a candidate or a repair."""

from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Json, Record


class AttemptStatus(StrEnum):
    FAILED = "failed"  # The proposer gave nothing usable.
    REFUSED = "refused"  # A gate or one of the project's checks stopped it.
    UNFINISHED = "unfinished"
    LOST = "lost"
    SKIPPED = "skipped"  # It already lost in an earlier search.
    CONTENDER = "contender"  # It beat the baseline on validation.
    FINALIST = "finalist"


class Attempt(Record):
    __tablename__ = "attempts"
    __table_args__ = (UniqueConstraint("task_id", "number"),)

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    # None for a repair.
    evaluator_id: Mapped[UUID | None] = mapped_column(ForeignKey("evaluators.id"))
    number: Mapped[int]
    proposer: Mapped[str]
    summary: Mapped[str]
    status: Mapped[AttemptStatus]
    reason: Mapped[str]
    # The patch on the base gives the same revision on any worker.
    base_revision: Mapped[str]
    revision: Mapped[str | None]
    patch: Mapped[bytes | None]
    validation_score: Mapped[float | None]
    validation_cases: Mapped[int] = mapped_column(default=0)
    # Its mean score, quality, reliability, latency and cost there, and the baseline's.
    validation: Mapped[Json | None]
    # A later search trusts this outcome only in the same setting. See recollection.py.
    setting: Mapped[str | None] = mapped_column(index=True)
    # A contender's files and validation results, for a later search.
    replay: Mapped[Json | None] = mapped_column(deferred=True)
    earlier_attempt_id: Mapped[UUID | None] = mapped_column(ForeignKey("attempts.id"))
