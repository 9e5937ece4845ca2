"""The tables of issues, their occurrences and their reviews."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.conversations import Role
from app.core.database import Record
from app.core.typed_json import TypedJson
from app.domain.traces import Trace, TraceConversation
from app.integrations.trace_formats import Span

# The kind of an issue that the brain found. Every other kind is a rule's name.
DIAGNOSIS = "diagnosis"


class IssueState(StrEnum):
    """What a person decided about an issue."""

    OPEN = "open"
    CLOSED = "closed"
    IGNORED = "ignored"


class Severity(StrEnum):
    """How much an issue matters."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Reviewer(StrEnum):
    """Who reviewed a trace. Where several have, the first in this order counts."""

    PERSON = "person"
    RULE = "rule"
    BRAIN = "brain"


@dataclass(frozen=True)
class CitedSpan:
    """A span that a diagnosis cites."""

    trace_id: str
    span_id: str


@dataclass(frozen=True)
class ExcerptLine:
    """A line of code as the brain saw it."""

    line: int
    text: str


@dataclass(frozen=True)
class CitedLine:
    """A line of code that a diagnosis cites, with those around it."""

    path: str
    line: int
    revision: str | None
    excerpt: list[ExcerptLine] = field(default_factory=list)


@dataclass(frozen=True)
class TracePattern:
    """The brain's description of the traces that show an issue. All that it gives must hold.

    A list of texts holds if any of them is there, in any case.
    """

    called: list[str] = field(default_factory=list)
    not_called: list[str] = field(default_factory=list)
    user_says: list[str] = field(default_factory=list)
    assistant_says: list[str] = field(default_factory=list)
    tool_returns: list[str] = field(default_factory=list)

    def matches(self, conversation: TraceConversation) -> bool:
        """Return whether a trace fits the description."""
        tools = {call.name for call in conversation.calls}
        replies = [it.text for it in conversation.messages if it.role is Role.ASSISTANT]
        results = [call.result or "" for call in conversation.calls]
        return (
            tools.issuperset(self.called)
            and tools.isdisjoint(self.not_called)
            and _has_any(conversation.user_turns, self.user_says)
            and _has_any(replies, self.assistant_says)
            and _has_any(results, self.tool_returns)
        )


def _has_any(texts: list[str], wanted: list[str]) -> bool:
    whole = "\n".join(texts).casefold() if wanted else ""
    return not wanted or any(text.casefold() in whole for text in wanted)


class SizeBasis(StrEnum):
    """How an issue's traces were counted."""

    # By one of Ratchet's rules, in every trace.
    RULE = "rule"
    # By the brain's pattern, in every trace, after its reviews bore the pattern out.
    PATTERN = "pattern"
    # The brain reviewed every trace.
    REVIEWED = "reviewed"
    # From the brain's reviews of a random sample.
    ESTIMATED = "estimated"


@dataclass(frozen=True)
class IssueSize:
    """How many of an agent's traces showed an issue, at the latest assessment that sized it."""

    basis: SizeBasis
    traces: int
    count: int
    # When an assessment first gave these figures.
    assessed_at: datetime = field(compare=False)
    # The 95% interval of an estimated count.
    low: int | None = None
    high: int | None = None
    # How many traces the brain reviewed for it.
    reviewed: int = 0

    @property
    def share(self) -> float:
        """The part of the traces that show it."""
        return self.count / self.traces


@dataclass(frozen=True)
class Diagnosis:
    """The brain's explanation of an issue, with citations that were checked to exist."""

    model: str
    cause: str | None
    suggestion: str | None
    spans: list[CitedSpan]
    code: list[CitedLine]
    pattern: TracePattern | None = None


@dataclass(frozen=True)
class SpanPattern:
    """A description of a span. One span must meet every condition that is given."""

    name: str | None = None
    status: str | None = None
    contains: str | None = None

    def matches(self, span: Span) -> bool:
        """Return whether a span fits the description."""
        texts = (text.casefold() for text in (span.output, span.error) if text)
        return (
            (self.name is None or self.name in (span.name, span.tool))
            and self.status in (None, span.status)
            and (self.contains is None or any(self.contains.casefold() in text for text in texts))
        )


@dataclass(frozen=True)
class ReviewRule:
    """A rule that a person accepted, by which traces are reviewed for an issue."""

    # None for the rule that found the issue, which then keeps this threshold.
    span: SpanPattern | None
    threshold: float | None
    accepted_by: str
    # In ISO 8601.
    accepted_at: str


class Issue(Record):
    """A recurring fault that an assessment found."""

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
    diagnosis: Mapped[Diagnosis | None] = mapped_column(TypedJson(Diagnosis))
    size: Mapped[IssueSize | None] = mapped_column(TypedJson(IssueSize))

    state: Mapped[IssueState] = mapped_column(default=IssueState.OPEN)
    triaged_by: Mapped[str | None]
    triaged_at: Mapped[datetime | None]
    triage_note: Mapped[str | None]
    review_rule: Mapped[ReviewRule | None] = mapped_column(TypedJson(ReviewRule))

    def resize(self, size: IssueSize | None) -> None:
        """Take a new size. The same figures again, or none, change nothing."""
        if size and size != self.size:
            self.size = size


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
        """Whether the trace has changed since the review."""
        return self.digest != self.trace.digest
