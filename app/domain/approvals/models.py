"""The tables of the approval loop: cycles, health, escalations and proposals."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.production import Deployment, ProductionVerdict, WindowVerdict
from app.domain.prompts import RegisteredAgent, diff_of
from app.domain.tasks import Task
from schemas.task_results import CycleRemark
from schemas.verdicts import ProposalTest


class HealthStatus(StrEnum):
    """How an agent did over the last 24 hours."""

    HEALTHY = "healthy"
    UNDERPERFORMING = "underperforming"
    CRITICAL = "critical"
    UNKNOWN = "unknown"


class ProposalState(StrEnum):
    """Where a proposal is between its draft and a decision."""

    # Its offline test has not ended, so nobody has been asked yet.
    TESTING = "testing"
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    STALE = "stale"


OPEN = (ProposalState.TESTING, ProposalState.PENDING)


class ProposalOutcome(StrEnum):
    """Whether an approved prompt raised the mean reward by enough in its first 24 hours."""

    SUCCESSFUL = "successful"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class RewardSummary:
    """The mean reward on one side of an approval. `n` is None where LEARN_URL does not say."""

    avg_reward: float | None
    n: int | None


@dataclass(frozen=True)
class FollowUp:
    """How an approved prompt did in its first 24 hours."""

    before: RewardSummary
    after: RewardSummary
    summary: str
    verdict: ProductionVerdict
    comparison: WindowVerdict


class Proposal(Record):
    """A drafted prompt that waits for a person. Call `lock_prompt` before changing one."""

    __tablename__ = "proposals"
    __table_args__ = (
        Index(
            "one_open_proposal",
            "agent_id",
            unique=True,
            postgresql_where="state IN ('testing', 'pending')",
        ),
    )

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agent_slugs.agent_id"), index=True)
    cycle_id: Mapped[UUID] = mapped_column(ForeignKey("cycles.id"), index=True)
    state: Mapped[ProposalState]
    # Its versions are those of the registry at PROMPTS_URL, so it keeps both texts itself.
    is_external: Mapped[bool]
    base_version: Mapped[int]
    base_revision: Mapped[str]
    base_text: Mapped[str]
    version: Mapped[int]
    revision: Mapped[str]
    text: Mapped[str]

    reason: Mapped[str]
    avg_reward: Mapped[float]
    brain: Mapped[str]
    # The failures that the brain read.
    trace_ids: Mapped[list[str]]
    warnings: Mapped[list[str]]
    test: Mapped[ProposalTest] = mapped_column(TypedJson(ProposalTest))
    test_task_id: Mapped[UUID | None] = mapped_column(ForeignKey("tasks.id"))

    # Who last approved it, when the external registry's answer was lost.
    approval_tried_by: Mapped[str | None]
    decided_by: Mapped[str | None]
    decided_at: Mapped[datetime | None]
    decision_reason: Mapped[str | None]
    deployment_id: Mapped[UUID | None] = mapped_column(ForeignKey(Deployment.id))
    outcome: Mapped[ProposalOutcome | None]
    follow_up: Mapped[FollowUp | None] = mapped_column(TypedJson(FollowUp))

    registered: Mapped[RegisteredAgent] = relationship(lazy="joined", innerjoin=True)

    @property
    def diff(self) -> str:
        """What the draft changes, as a unified diff."""
        return diff_of(self.base_text, self.text, self.base_version, self.version)


class Cycle(Record):
    """One pass of the approval loop over all registered agents."""

    __tablename__ = "cycles"
    __table_args__ = (Index(None, "is_scheduled", "created_at"),)

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), unique=True)
    is_scheduled: Mapped[bool]
    checked_at: Mapped[datetime | None]
    # How many agents had each status. None until, or unless, health was read.
    agents: Mapped[dict[str, int] | None] = mapped_column(TypedJson(dict[str, int]))
    escalated: Mapped[list[str]] = mapped_column(default=list)
    followed_up: Mapped[list[str]] = mapped_column(default=list)
    # A problem is what failed, and a note what was left on purpose.
    problems: Mapped[list[CycleRemark]] = mapped_column(TypedJson(list[CycleRemark]), default=list)
    notes: Mapped[list[CycleRemark]] = mapped_column(TypedJson(list[CycleRemark]), default=list)
    # Among running cycles, only one asks the brain.
    has_the_brain: Mapped[bool] = mapped_column(default=False)

    task: Mapped[Task] = relationship(lazy="selectin")
    proposals: Mapped[list[Proposal]] = relationship(
        lazy="selectin", order_by=Proposal.position, viewonly=True
    )

    @property
    def outcome(self) -> ProposalOutcome | None:
        """The outcome of its approved proposals: successful only if all of them are."""
        outcomes = {it.outcome for it in self.proposals if it.state is ProposalState.APPROVED}
        if ProposalOutcome.INCONCLUSIVE in outcomes:
            return ProposalOutcome.INCONCLUSIVE
        return ProposalOutcome.SUCCESSFUL if outcomes == {ProposalOutcome.SUCCESSFUL} else None


class HealthRecord(Record):
    """What a cycle read of an agent that had events."""

    __tablename__ = "cycle_health"

    cycle_id: Mapped[UUID] = mapped_column(ForeignKey("cycles.id"), index=True)
    agent: Mapped[str]
    status: Mapped[HealthStatus]
    events: Mapped[int | None]
    rewards: Mapped[int | None]
    avg_reward: Mapped[float | None]
    error_rate: Mapped[float | None]


class Escalation(Record):
    """A period in which an agent was critical. It raises one alert."""

    __tablename__ = "escalations"
    __table_args__ = (
        Index("one_open_escalation", "agent", unique=True, postgresql_where="cleared_at IS NULL"),
    )

    # A slug, since an agent from LEARN_URL may have no row here.
    agent: Mapped[str]
    cleared_at: Mapped[datetime | None]
