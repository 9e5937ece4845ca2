"""The tables of improvements, of their blind reviews, and of the uses of holdouts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.changes import Attempt
from schemas.verdicts import (
    HoldoutResult,
    RepairEvidence,
    ReviewResult,
    TradeOffSide,
    VerdictBasis,
)

_BY_A_MODEL = (VerdictBasis.JUDGE, VerdictBasis.CHECKED_JUDGE, VerdictBasis.MODEL_LABELS)


@dataclass(frozen=True)
class ComparedRollouts:
    """Whether a finalist won, lost or tied one case, with the ids of both sides' rollouts."""

    outcome: str
    baseline: list[UUID]
    candidate: list[UUID]


@dataclass(frozen=True)
class ImprovementCommit:
    """The commit of an improvement's tested files, with what it takes to make it again."""

    revision: str
    message: str
    time: int
    # Where the project lies in its repository: empty, or ending in a slash.
    prefix: str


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
    # None for a repair.
    basis: Mapped[VerdictBasis | None]
    # None until a blind review is started. That can change `verified`, `reason` and `basis`.
    review: Mapped[ReviewResult | None] = mapped_column(TypedJson(ReviewResult))
    # The record of a test on a fresh holdout that it failed, and whether one ruled its gain out.
    failed_again_id: Mapped[UUID | None] = mapped_column(ForeignKey("improvements.id"))
    is_ruled_out: Mapped[bool] = mapped_column(default=False, server_default="false")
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
    pull_request_url: Mapped[str | None]
    # None in records of 0.1.0, whose commit is the attempt's.
    commit: Mapped[ImprovementCommit | None] = mapped_column(TypedJson(ImprovementCommit))

    attempt: Mapped[Attempt] = relationship(lazy="joined", innerjoin=True)

    @property
    def revision(self) -> str:
        """The commit that has the tested files on top of the base."""
        return self.commit.revision if self.commit else self.attempt.revision or ""

    @property
    def can_be_reviewed(self) -> bool:
        """Whether its gain is one in scores that rest on a model's opinion."""
        has_gain = bool(self.holdout and self.holdout.gain)
        return has_gain and self.goal in ("quality", "custom") and self.basis in _BY_A_MODEL

    def set_verified(self, verified: bool, of_its_search: Iterable["Improvement"]) -> None:
        """Change the verdict, also where the finalists of its search stand side by side."""
        self.verified = verified
        for record in of_its_search:
            record.trade_off = record.trade_off and [
                replace(side, verified=verified) if side.improvement_id == self.id else side
                for side in record.trade_off
            ]


class ReviewedPair(Record):
    """One holdout pair of a blind review. It is as sealed as its case."""

    __tablename__ = "reviewed_pairs"
    __table_args__ = (UniqueConstraint("review_id", "number"),)

    review_id: Mapped[UUID] = mapped_column(ForeignKey("blind_reviews.id"))
    # Its place in the random order, from 1.
    number: Mapped[int]
    case_id: Mapped[UUID] = mapped_column(ForeignKey("cases.id"))
    candidate_is_left: Mapped[bool]
    # By the scores, and by the person: 1 for the candidate, -1 for the baseline, 0 for a tie.
    scored: Mapped[int]
    preference: Mapped[int | None]
    reviewer: Mapped[str | None]
    reviewed_at: Mapped[datetime | None]


class BlindReview(Record):
    """The pairs that were drawn for a person to review, and the verdict as it was before."""

    __tablename__ = "blind_reviews"

    improvement_id: Mapped[UUID] = mapped_column(ForeignKey("improvements.id"), unique=True)
    # None where the scores rest on a model's labels, and on no judge.
    rubric_id: Mapped[UUID | None] = mapped_column(ForeignKey("rubrics.id"))
    # How many further pairs were drawn whose sides are the same.
    alike: Mapped[int]
    # The reviews of whole rounds.
    counted: Mapped[int] = mapped_column(default=0)
    was_verified: Mapped[bool]
    # Reviews had refuted an earlier gain by the same judge, so its scores alone do not verify.
    must_confirm: Mapped[bool] = mapped_column(default=False, server_default="false")
    first_reason: Mapped[str]
    first_basis: Mapped[VerdictBasis]

    pairs: Mapped[list[ReviewedPair]] = relationship(order_by=ReviewedPair.number)
