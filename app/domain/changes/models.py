"""The record of a candidate or a repair."""

from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Record
from app.core.typed_json import TypedJson


class AttemptStatus(StrEnum):
    """What became of an attempt."""

    FAILED = "failed"  # The proposer gave nothing usable.
    REFUSED = "refused"  # A gate or one of the project's checks stopped it.
    UNFINISHED = "unfinished"
    LOST = "lost"
    SKIPPED = "skipped"  # It already lost in an earlier search.
    CONTENDER = "contender"  # It beat the baseline on validation.
    FINALIST = "finalist"


class Undecided(StrEnum):
    """The reasons that an attempt is stored with until it is decided, in case its task ends."""

    UNMEASURED = "The search ended before it was measured."
    RACING = "The search ended before its race did."
    UNJUDGED = "The task ended before it was judged."


@dataclass(frozen=True)
class Means:
    """The means of a revision's rollouts. None is unknown."""

    score: float | None
    quality: float | None
    reliability: float | None
    # Of the answered cases, so that a crash looks neither fast nor cheap.
    latency_ms: float | None
    cost_usd: float | None


@dataclass(frozen=True)
class ValidationMeans(Means):
    """A candidate's means on the validation cases that it ran, and the baseline's on all."""

    baseline: Means | None = None


@dataclass(frozen=True)
class CaseMeasures:
    """What is kept of a contender's rollout on one validation case."""

    score: float | None
    quality: float | None
    latency_ms: float | None
    cost_usd: float | None
    reliability: float | None
    # A hash of the output.
    answer: str | None


@dataclass(frozen=True)
class Swap:
    """A setting, with the value that a candidate gives it."""

    address: str
    value: str | int | float | bool


@dataclass(frozen=True)
class CodeEdit:
    """An edit of code that a candidate holds."""

    summary: str
    paths: list[str]


@dataclass(frozen=True)
class ContenderRecord:
    """A contender's packed files and validation results, which a later search reuses."""

    files: dict[str, str | None]
    validation: list[CaseMeasures]
    # What its files hold beside new prompts.
    changes: list[Swap | CodeEdit] = field(default_factory=list)


class Attempt(Record):
    """One candidate or repair, and what became of it."""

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
    validation: Mapped[ValidationMeans | None] = mapped_column(TypedJson(ValidationMeans))
    # A later search trusts this outcome only in the same setting. See `setting_of`.
    setting: Mapped[str | None] = mapped_column(index=True)
    replay: Mapped[ContenderRecord | None] = mapped_column(
        TypedJson(ContenderRecord), deferred=True
    )
    earlier_attempt_id: Mapped[UUID | None] = mapped_column(ForeignKey("attempts.id"))
