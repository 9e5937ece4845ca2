"""The tables of improvements, and of the uses of holdouts."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.changes import Attempt
from schemas.verdicts import HoldoutResult, RepairEvidence, TradeOffSide


@dataclass(frozen=True)
class ComparedRollouts:
    """Whether a finalist won, lost or tied one case, with the ids of both sides' rollouts."""

    outcome: str
    baseline: list[UUID]
    candidate: list[UUID]


class HoldoutUse(Record):
    """One use of a holdout. It is written before the run, so a cancelled one counts too."""

    __tablename__ = "holdout_uses"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), unique=True)
    use: Mapped[int]
    fingerprints: Mapped[list[str]]


class Improvement(Record):
    """The verdict on a finalist or a repair. It says nothing of deployment or production."""

    __tablename__ = "improvements"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    attempt_id: Mapped[UUID] = mapped_column(ForeignKey("attempts.id"), unique=True)
    goal: Mapped[str]
    # The issue that its Go or Fix started from.
    issue_id: Mapped[UUID | None] = mapped_column(ForeignKey("issues.id"))
    verified: Mapped[bool]
    reason: Mapped[str]
    # A finalist has `holdout`, and a repair has `repair`.
    holdout: Mapped[HoldoutResult | None] = mapped_column(TypedJson(HoldoutResult))
    repair: Mapped[RepairEvidence | None] = mapped_column(TypedJson(RepairEvidence))
    # The baseline and all finalists of its search, side by side.
    trade_off: Mapped[list[TradeOffSide] | None] = mapped_column(TypedJson(list[TradeOffSide]))
    # By case id. It is as sealed as the cases.
    compared_cases: Mapped[dict[UUID, ComparedRollouts]] = mapped_column(
        TypedJson(dict[UUID, ComparedRollouts]), deferred=True
    )
    selected_at: Mapped[datetime | None]
    selected_by: Mapped[str | None]
    # In the user's repository, once a person asked for it.
    branch: Mapped[str | None]

    attempt: Mapped[Attempt] = relationship(lazy="joined", innerjoin=True)
