"""The tables of traces, spans, scores and evidence, and the selector that queries them."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal
from uuid import UUID

from pydantic import model_serializer
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    ForeignKey,
    Identity,
    Index,
    SQLColumnExpression,
    Text,
    UniqueConstraint,
    and_,
    false,
    func,
    or_,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, Json, Record
from app.core.typed_json import TypedJson, from_json
from app.integrations.trace_formats import SpanKind, SpanStatus

DEFAULT_BUDGET_BYTES = 2**30
# A root is exported last, so a young trace without one is probably still running.
ROOT_DUE_AFTER = timedelta(minutes=5)
TraceIdentity = Literal["environment", "release", "revision"]
IDENTITIES: tuple[TraceIdentity, ...] = ("environment", "release", "revision")


class CostBasis(StrEnum):
    """Where a trace's cost was read."""

    ROOT = "root"
    PROVIDER_TOTAL = "provider_total"


class Trace(Base):
    """The summary of a trace's spans and scores, rewritten whenever they change."""

    __tablename__ = "traces"
    __table_args__ = (
        UniqueConstraint("trace_id", "project_id"),
        Index(None, "project_id", "dated_at", "key"),
    )

    # Internal. It counts up, so new spans land at the end of their index.
    key: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    # No foreign key, as in SpanRow. Each writer holds the project's Budget, which has one.
    project_id: Mapped[UUID]
    trace_id: Mapped[str]
    # Of its spans and scores, whatever order they came in.
    digest: Mapped[str]
    started_at: Mapped[datetime | None]
    # Its start or, where that is unknown, its arrival. Windows and deletion go by this.
    dated_at: Mapped[datetime]
    changed_at: Mapped[datetime]
    size_bytes: Mapped[int] = mapped_column(BigInteger)

    root_span_id: Mapped[str | None]
    # It has a root, every other span has its parent, and none is running.
    complete: Mapped[bool]
    running: Mapped[bool]
    span_count: Mapped[int]
    # The root's, so None without one.
    status: Mapped[SpanStatus | None]
    # The run ended on an error that its root does not show. See failures.py.
    has_hidden_failure: Mapped[bool] = mapped_column(default=False, server_default="false")
    latency_ms: Mapped[float | None]
    cost_usd: Mapped[float | None]
    cost_basis: Mapped[CostBasis | None]
    model_cost_usd: Mapped[float | None]
    tokens: Mapped[int | None] = mapped_column(BigInteger)
    error_spans: Mapped[int]
    tool_calls: Mapped[int]
    tool_errors: Mapped[int]

    name: Mapped[str | None]
    service: Mapped[str | None]
    session_id: Mapped[str | None]
    # As the conventions give them. For an agent's view, see Selector.
    environment: Mapped[str | None]
    release: Mapped[str | None]
    revision: Mapped[str | None]
    # The agents that its spans name, the first to start first.
    agents: Mapped[list[str]] = mapped_column(ARRAY(Text))
    scores: Mapped[dict[str, float]] = mapped_column(JSONB)
    # The root's short attributes, resource attributes and `metadata.<key>`, as text.
    labels: Mapped[dict[str, str]] = mapped_column(JSONB)
    # See signatures.py. A search reads every trace whose signature is empty or still missing.
    signature: Mapped[bytes | None] = mapped_column(deferred=True)

    @property
    def failed(self) -> bool:
        """Whether the run ended on an error, whether or not its root shows that."""
        return self.status is SpanStatus.ERROR or self.has_hidden_failure


# `Trace.failed` as a condition for a query.
FAILED = Trace.status.is_not_distinct_from(SpanStatus.ERROR) | Trace.has_hidden_failure


class SpanRow(Base):
    """A stored span. `spans_of` reads it back as a Span."""

    __tablename__ = "spans"

    # No foreign key: Postgres would check it row by row, which slows COPY.
    trace_key: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    span_id: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[bytes]
    size_bytes: Mapped[int]
    version: Mapped[int] = mapped_column(BigInteger)
    parent_id: Mapped[str | None]
    name: Mapped[str | None]
    is_root: Mapped[bool]
    start_ns: Mapped[int | None] = mapped_column(BigInteger)
    end_ns: Mapped[int | None] = mapped_column(BigInteger)
    duration_ns: Mapped[int | None] = mapped_column(BigInteger)
    finished: Mapped[bool]
    status: Mapped[SpanStatus]
    kind: Mapped[SpanKind | None]
    is_scorer: Mapped[bool]
    agent: Mapped[str | None]
    model: Mapped[str | None]
    tool: Mapped[str | None]
    finish_reason: Mapped[str | None]
    input_tokens: Mapped[int | None] = mapped_column(BigInteger)
    output_tokens: Mapped[int | None] = mapped_column(BigInteger)
    total_tokens: Mapped[int | None] = mapped_column(BigInteger)
    cost_usd: Mapped[float | None]
    trace_cost_usd: Mapped[float | None]
    trace_tokens: Mapped[int | None] = mapped_column(BigInteger)
    service: Mapped[str | None]
    session_id: Mapped[str | None]
    environment: Mapped[str | None]
    release: Mapped[str | None]
    revision: Mapped[str | None]
    truncated: Mapped[bool]
    scores: Mapped[Json | None]
    error: Mapped[str | None]
    input: Mapped[str | None]
    output: Mapped[str | None]
    # Its metadata, attributes, resource and events.
    details: Mapped[Json]


class ScoreRow(Base):
    """A stored Score. Its trace may not have arrived yet."""

    __tablename__ = "scores"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    trace_id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    # Empty for none, since they are part of the primary key.
    span_id: Mapped[str] = mapped_column(primary_key=True)
    source_id: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
    version: Mapped[int] = mapped_column(BigInteger)
    received_at: Mapped[datetime]


class WaitingLogs(Base):
    """Events that came as log records, and whose span has not arrived yet."""

    __tablename__ = "waiting_logs"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    trace_id: Mapped[str] = mapped_column(primary_key=True)
    span_id: Mapped[str] = mapped_column(primary_key=True)
    events: Mapped[Json]
    size_bytes: Mapped[int]
    received_at: Mapped[datetime]


class Rereading(Base):
    """A project's traces that an earlier release stored, and that are still to be read again."""

    __tablename__ = "trace_rereadings"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    # The highest key that is left.
    through_key: Mapped[int] = mapped_column(BigInteger)


class Uptime(Record):
    """A period, from its creation on, in which the service ran without a break."""

    __tablename__ = "uptimes"

    until: Mapped[datetime]
    # The same moment on the database's clock.
    seen_at: Mapped[datetime]


class EvidenceBudget(Base):
    """How much evidence a project holds. Whoever changes that evidence locks this row first."""

    __tablename__ = "evidence_budgets"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    budget_bytes: Mapped[int] = mapped_column(BigInteger, default=DEFAULT_BUDGET_BYTES)
    used_bytes: Mapped[int] = mapped_column(BigInteger, default=0)

    @property
    def is_full(self) -> bool:
        """Whether the project takes no more evidence."""
        return self.used_bytes >= self.budget_bytes


class GapReason(StrEnum):
    """Why the traces of a period may be missing."""

    BUDGET = "budget"
    TOO_LARGE = "too_large"
    DISK = "disk"
    DELETED = "deleted"


class Gap(Record):
    """A period whose traces may be missing, because they were refused or deleted."""

    __tablename__ = "evidence_gaps"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), index=True)
    reason: Mapped[GapReason]
    # In the time of the traces, both inclusive.
    since: Mapped[datetime]
    until: Mapped[datetime]
    # The requests that it stands for, and when the last one came.
    requests: Mapped[int]
    last_request_at: Mapped[datetime]


@dataclass(frozen=True)
class Selector:
    """The rule that says which traces belong to an agent.

    A trace must meet every condition that is given. Without any, none is selected. A selector is a
    query, so a change to it applies to old traces too.
    """

    service: str | None = None
    # The root span's name.
    name: str | None = None
    # An agent that any of its spans names.
    agent: str | None = None
    # Of the root, its resource or its metadata.
    attributes: dict[str, str] = field(default_factory=dict)
    environment_attribute: str | None = None
    release_attribute: str | None = None
    revision_attribute: str | None = None
    # Other sets of conditions, of which any one is enough too. Joining two agents makes them.
    also: list["Selector"] = field(default_factory=list)

    @classmethod
    def of(cls, given: Json) -> "Selector":
        """Return the selector with these fields, as `given` or a request has them."""
        return from_json(given, cls)

    @property
    def alternatives(self) -> list["Selector"]:
        """Each set of conditions as a selector of its own."""
        return [replace(self, also=[]), *self.also]

    @model_serializer
    def _serialized(self) -> dict[str, Any]:
        return self.given

    @property
    def given(self) -> dict[str, Any]:
        """The fields that are set, by name. Only these are stored and shown."""
        values = vars(self) | {"also": [each.given for each in self.also]}
        return {name: value for name, value in values.items() if value}

    def condition(self) -> ColumnElement[bool]:
        """Return the selector as SQL on Trace. It does not name the project."""
        conditions = [label(name) == value for name, value in self.attributes.items()]
        if self.service:
            conditions.append(Trace.service == self.service)
        if self.name:
            conditions.append(Trace.name == self.name)
        if self.agent:
            conditions.append(Trace.agents.bool_op("@>")([self.agent]))
        own = and_(*conditions) if conditions else false()
        return or_(own, *(each.condition() for each in self.also)) if self.also else own

    def matches(self, trace: Trace) -> bool:
        """Return whether a loaded trace meets `condition`."""
        checks = [_label_of(trace, name) == value for name, value in self.attributes.items()]
        if self.service:
            checks.append(trace.service == self.service)
        if self.name:
            checks.append(trace.name == self.name)
        if self.agent:
            checks.append(self.agent in trace.agents)
        return (bool(checks) and all(checks)) or any(each.matches(trace) for each in self.also)

    def column(self, what: TraceIdentity) -> SQLColumnExpression[Any]:
        """Return SQL for the environment, release or revision, read where the selector says."""
        name = getattr(self, f"{what}_attribute")
        return label(name) if name else getattr(Trace, what)

    def value(self, what: TraceIdentity, trace: Trace) -> str | None:
        """Return the value of `column` for a loaded trace."""
        name = getattr(self, f"{what}_attribute")
        return _label_of(trace, name) if name else getattr(trace, what)


def label(name: str) -> ColumnElement[Any]:
    """Return SQL for a trace's attribute or metadata of this name."""
    return func.coalesce(Trace.labels[name].astext, Trace.labels[f"metadata.{name}"].astext)


def _label_of(trace: Trace, name: str) -> str | None:
    return trace.labels.get(name) or trace.labels.get(f"metadata.{name}")


class Citation(Base):
    """A record's reference to a trace, which keeps the trace from deletion."""

    __tablename__ = "citations"

    trace_key: Mapped[int] = mapped_column(BigInteger, ForeignKey("traces.key"), primary_key=True)
    record_id: Mapped[UUID] = mapped_column(primary_key=True, index=True)
    # The record's table.
    record_kind: Mapped[str]


class PeriodCitation(Record):
    """A record's reference to all of an agent's traces in a period, which may be millions."""

    __tablename__ = "period_citations"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), index=True)
    record_id: Mapped[UUID] = mapped_column(index=True)
    record_kind: Mapped[str]
    selector: Mapped[Selector] = mapped_column(TypedJson(Selector))
    environment: Mapped[str]
    since: Mapped[datetime]
    # Exclusive. None takes in all that is still to come.
    until: Mapped[datetime | None]
