"""The tables of deployments, monitors, measurements, series and observations."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Base, Record
from app.core.errors import Conflict
from app.core.next_steps import NextStep
from app.core.typed_json import TypedJson
from app.domain.agents import Agent
from app.domain.production.findings import (
    Coverage,
    ProductionVerdict,
    TrafficSummary,
    WindowVerdict,
)
from app.domain.production.metrics import MeasurementDefinition
from app.domain.production.windows import Window
from app.domain.rubrics import Rubric
from app.domain.tasks import Task
from app.domain.traces import Selector, Trace
from app.integrations.brains import BrainChoice


class DeploymentKind(StrEnum):
    """What a deployment put live."""

    RELEASE = "release"
    ROLLBACK = "rollback"
    # Its revision is a registry prompt's, which traces report apart from that of the code.
    PROMPT = "prompt"


class DeploymentOrigin(StrEnum):
    """Whether a person declared a deployment, or traces reported it."""

    DECLARED = "declared"
    TRACE_REPORTED = "trace_reported"


class Deployment(Record):
    """The record that a revision went live in an environment."""

    __tablename__ = "deployments"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    kind: Mapped[DeploymentKind]
    origin: Mapped[DeploymentOrigin]
    release: Mapped[str]
    environment: Mapped[str]
    revision: Mapped[str]
    # A trace-reported one has none until a person enters it.
    deployed_at: Mapped[datetime | None]
    first_seen_at: Mapped[datetime | None]
    recorded_by: Mapped[str | None]
    withdrawn_at: Mapped[datetime | None]

    improvement_id: Mapped[UUID | None] = mapped_column(ForeignKey("improvements.id"), index=True)
    # All None without an improvement. `same_tree` also where git does not have both commits.
    tested_revision: Mapped[str | None]
    is_tested_revision: Mapped[bool | None]
    same_tree: Mapped[bool | None]
    # Whether it has every change of the tested patch, as after a squash or a rebase.
    holds_patch: Mapped[bool | None]

    @property
    def moment(self) -> datetime:
        """Its time, or the best guess at it, by which deployments are ordered."""
        return self.deployed_at or self.first_seen_at or self.created_at

    @property
    def revision_note(self) -> str | None:
        """A sentence for verdicts, where the deployed revision is not the tested one."""
        if self.is_tested_revision is not False:
            return None
        note = (
            f"The deployed revision {self.revision} is not the tested one, {self.tested_revision}."
        )
        if self.same_tree:
            return f"{note} Their git trees are identical, which is a fact and not proof."
        if self.holds_patch:
            fact = "It holds the tested patch among other changes, which is a fact and not proof."
            return f"{note} {fact}"
        if self.holds_patch is False:
            return f"{note} Their files differ, and it does not hold the tested patch as written."
        return f"{note} Their files differ." if self.same_tree is False else note


class TraceCursor(Base):
    """How far traces were searched for tested revisions. There is one row."""

    __tablename__ = "trace_cursors"

    name: Mapped[str] = mapped_column(primary_key=True)
    trace_key: Mapped[int] = mapped_column(BigInteger)


class Attention(StrEnum):
    """What a person must mend for a monitor."""

    CREDENTIALS = "credentials"
    EVIDENCE_BUDGET = "evidence_budget"
    SELECTOR = "selector"


class Monitor(Record):
    """The scheduled checks of one agent in one environment."""

    __tablename__ = "monitors"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    environment: Mapped[str]
    connection_id: Mapped[UUID | None] = mapped_column(ForeignKey("connections.id"))
    enabled: Mapped[bool]
    interval_minutes: Mapped[float]
    max_traces: Mapped[int]
    catch_up_days: Mapped[float]
    auto_resume: Mapped[bool]
    diagnose: Mapped[bool]
    # The most that a judge may spend and read in any 24 hours. At $0, it scores nothing.
    scoring_usd: Mapped[float] = mapped_column(default=0, server_default="0")
    scoring_traces: Mapped[int] = mapped_column(default=200, server_default="200")
    # None takes the service's.
    brain: Mapped[BrainChoice | None] = mapped_column(TypedJson(BrainChoice))

    # None while it is paused, or stopped for attention.
    next_check_at: Mapped[datetime | None] = mapped_column(index=True)
    last_check_at: Mapped[datetime | None]
    # Up to here nothing is waiting to be collected.
    covered_until: Mapped[datetime | None]
    attention: Mapped[Attention | None]
    # What needs attention, or why the last check failed.
    problem: Mapped[str | None]
    failures: Mapped[int] = mapped_column(default=0)
    # The time that the limit left uncollected, and the limit that the backlog's alert named.
    backlog_seconds: Mapped[float | None]
    needed_max_traces: Mapped[int | None]
    diagnosed_at: Mapped[datetime | None]
    diagnosis_task_id: Mapped[UUID | None] = mapped_column(ForeignKey("tasks.id"))
    # While the agent's traffic has stopped: the time of its last trace, or of its deployment.
    silent_since: Mapped[datetime | None]
    # Its observations stay, since alerts and lessons rest on them.
    removed_at: Mapped[datetime | None]

    agent: Mapped[Agent] = relationship(lazy="selectin")

    @property
    def interval(self) -> timedelta:
        """The time between checks."""
        return timedelta(minutes=self.interval_minutes)

    @property
    def title(self) -> str:
        """Its name in sentences."""
        return f"{self.agent.name} in {self.environment}"

    def require_present(self) -> None:
        """Raise Conflict if the monitor was removed."""
        if self.removed_at:
            raise Conflict(f"That monitor was removed. {NextStep.ADD_MONITOR.link('Add another')}.")


class MonitorCheck(Record):
    """An observation task of a monitor. It is settled once the task's end has been dealt with."""

    __tablename__ = "monitor_checks"
    __table_args__ = (Index(None, "monitor_id", postgresql_where=text("NOT settled")),)

    monitor_id: Mapped[UUID] = mapped_column(ForeignKey("monitors.id"))
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), unique=True)
    scheduled: Mapped[bool]
    pulls: Mapped[bool]
    alerted: Mapped[bool] = mapped_column(default=False)
    settled: Mapped[bool] = mapped_column(default=False)

    task: Mapped[Task] = relationship(lazy="joined", innerjoin=True)


class ScoringRun(Record):
    """A task in which a judge scores some of a monitor's traces."""

    __tablename__ = "scoring_runs"

    monitor_id: Mapped[UUID] = mapped_column(ForeignKey("monitors.id"), index=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    # How many it has scored.
    traces: Mapped[int]

    task: Mapped[Task] = relationship(lazy="selectin")


class JudgedTrace(Record):
    """A judge's score of a sampled trace. It is kept apart from the application's own scores."""

    __tablename__ = "judged_traces"
    __table_args__ = (UniqueConstraint("trace_key", "rubric_id"),)

    rubric_id: Mapped[UUID] = mapped_column(ForeignKey("rubrics.id"))
    trace_key: Mapped[int] = mapped_column(BigInteger, ForeignKey("traces.key", ondelete="CASCADE"))
    # None where the trace lacks its content, or the judge gave no score.
    score: Mapped[float | None]
    reason: Mapped[str]

    trace: Mapped[Trace] = relationship(lazy="selectin")
    rubric: Mapped[Rubric] = relationship(lazy="selectin")


class Measurement(Record):
    """One version of a definition. Of the versions with one name, at most one is active."""

    __tablename__ = "measurements"
    __table_args__ = (UniqueConstraint("monitor_id", "name", "version"),)

    monitor_id: Mapped[UUID] = mapped_column(ForeignKey("monitors.id"))
    name: Mapped[str]
    version: Mapped[int]
    definition: Mapped[MeasurementDefinition] = mapped_column(
        "fields", TypedJson(MeasurementDefinition)
    )
    accepted_at: Mapped[datetime | None]
    accepted_by: Mapped[str | None]
    retired_at: Mapped[datetime | None]

    @property
    def has_default_name(self) -> bool:
        """Whether Ratchet named it. The name stays when a later version measures otherwise."""
        return self.name.split(":")[:2] in ([self.definition.metric, it] for it in ("mean", "p95"))

    @property
    def title(self) -> str:
        """What this version measures in words, after any name that a person gave."""
        definition = self.definition
        return definition.heading if self.has_default_name else f"{self.name} ({definition.title})"

    @property
    def accepted(self) -> bool:
        """Whether a person has accepted it, even if it was retired since."""
        return self.accepted_at is not None

    @property
    def active(self) -> bool:
        """Whether it is accepted and not retired."""
        return self.accepted_at is not None and self.retired_at is None

    @classmethod
    def is_active(cls) -> ColumnElement[bool]:
        """Return `active` as a condition for a query."""
        return cls.accepted_at.is_not(None) & cls.retired_at.is_(None)


class Series(Record):
    """The windows of one measurement, under one selector, environment and deployment."""

    __tablename__ = "comparison_series"
    __table_args__ = (
        Index(None, "measurement_id", unique=True, postgresql_where=text("closed_at IS NULL")),
    )

    monitor_id: Mapped[UUID] = mapped_column(ForeignKey("monitors.id"), index=True)
    measurement_id: Mapped[UUID] = mapped_column(ForeignKey("measurements.id"))
    deployment_id: Mapped[UUID | None] = mapped_column(ForeignKey("deployments.id"), index=True)
    # The deployment's time, as it was known when the series opened.
    deployed_at: Mapped[datetime | None]
    selector: Mapped[Selector] = mapped_column(TypedJson(Selector))
    environment: Mapped[str]
    # The open window, and the earliest that late traces can reopen.
    window: Mapped[Window] = mapped_column(TypedJson(Window))
    anchor: Mapped[Window] = mapped_column(TypedJson(Window))
    # The end of the latest comparison whose evidence allowed a verdict.
    sound_until: Mapped[datetime | None]
    # When late traces were last looked for.
    reviewed_at: Mapped[datetime]
    closed_at: Mapped[datetime | None]
    closed_because: Mapped[str | None]

    measurement: Mapped[Measurement] = relationship(lazy="selectin")
    deployment: Mapped[Deployment | None] = relationship(lazy="selectin")


class WindowComparison(Record):
    """One comparison of a window with its reference. It never changes."""

    __tablename__ = "comparisons"
    __table_args__ = (Index(None, "series_id", "since"),)

    observation_id: Mapped[UUID] = mapped_column(ForeignKey("observations.id"), index=True)
    series_id: Mapped[UUID] = mapped_column(ForeignKey("comparison_series.id"))
    window_number: Mapped[int]
    since: Mapped[datetime]
    until: Mapped[datetime]
    closes_window: Mapped[bool]
    verdict: Mapped[ProductionVerdict]
    judgement: Mapped[WindowVerdict] = mapped_column(TypedJson(WindowVerdict))
    # Only a material change has one. It is also the key of its alert.
    change_key: Mapped[str | None] = mapped_column(unique=True)

    series: Mapped[Series] = relationship(lazy="selectin")

    @property
    def material_change(self) -> bool:
        """Whether it raised an alert and wrote a lesson version."""
        return self.change_key is not None


class Observation(Record):
    """The result of one check, or of a window that a check closed. It never changes."""

    __tablename__ = "observations"

    monitor_id: Mapped[UUID] = mapped_column(ForeignKey("monitors.id"), index=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"))
    since: Mapped[datetime]
    until: Mapped[datetime]
    summary: Mapped[TrafficSummary] = mapped_column(TypedJson(TrafficSummary))
    coverage: Mapped[Coverage] = mapped_column(TypedJson(Coverage))
    acquisition_ids: Mapped[list[str]] = mapped_column(default=list)

    comparisons: Mapped[list[WindowComparison]] = relationship(
        lazy="selectin", order_by=WindowComparison.position
    )
