from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Json, Record
from app.domain.traces import Trace

# The kind of an issue that the brain found. Every other kind is a rule's name.
DIAGNOSIS = "diagnosis"


class IssueState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    IGNORED = "ignored"


class Severity(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Reviewer(StrEnum):
    """Where several have reviewed a trace, the first of these counts."""

    PERSON = "person"
    RULE = "rule"
    BRAIN = "brain"


class Issue(Record):
    __tablename__ = "issues"
    __table_args__ = (UniqueConstraint("project_id", "agent_id", "kind", "signature"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    # None while no agent's selector takes its traces.
    agent_id: Mapped[UUID | None] = mapped_column(ForeignKey("agents.id"))
    kind: Mapped[str]
    signature: Mapped[str]
    title: Mapped[str]
    severity: Mapped[Severity]
    # The figure that an outlier or a low score passed, at the latest assessment that found one.
    threshold: Mapped[float | None]
    # The brain's explanation with its checked citations, as in DiagnosisSchema.
    diagnosis: Mapped[Json | None]

    state: Mapped[IssueState] = mapped_column(default=IssueState.OPEN)
    triaged_by: Mapped[str | None]
    triaged_at: Mapped[datetime | None]
    triage_note: Mapped[str | None]
    # A ReviewRule that a person accepted.
    review_rule: Mapped[Json | None]


class Occurrence(Record):
    """A trace that shows an issue."""

    __tablename__ = "issue_occurrences"
    __table_args__ = (UniqueConstraint("issue_id", "trace_id"),)

    issue_id: Mapped[UUID] = mapped_column(ForeignKey("issues.id"))
    trace_id: Mapped[str] = mapped_column(index=True)
    digest: Mapped[str]
    # When the run took place, not when it was assessed.
    occurred_at: Mapped[datetime]
    span_ids: Mapped[list[str]]
    detail: Mapped[str]
    environment: Mapped[str | None]
    release: Mapped[str | None]
    # Its trace has changed and no longer shows the issue, as when a missing root arrives.
    withdrawn: Mapped[bool] = mapped_column(default=False)


class Review(Record):
    """Whether an issue recurs in a trace. It is void once the trace has another digest."""

    __tablename__ = "issue_reviews"
    __table_args__ = (UniqueConstraint("issue_id", "trace_key", "reviewer"),)

    issue_id: Mapped[UUID] = mapped_column(ForeignKey("issues.id"))
    trace_key: Mapped[int] = mapped_column(
        BigInteger, ForeignKey("traces.key", ondelete="CASCADE"), index=True
    )
    digest: Mapped[str]
    recurs: Mapped[bool]
    reviewer: Mapped[Reviewer]
    # The person's key, the model, or whoever accepted the rule.
    author: Mapped[str]
    note: Mapped[str | None]

    trace: Mapped[Trace] = relationship(lazy="selectin")

    @property
    def void(self) -> bool:
        return self.digest != self.trace.digest
