"""The tables of tasks, their steps, calls, batches and events, and of schedules."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, BigInteger, Computed, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, Json, Record
from app.core.offers import Offer, offers_in
from app.core.typed_json import TypedJson
from app.domain.tasks.partial import partial_reason


class TaskState(StrEnum):
    """The state of a task."""

    QUEUED = "queued"
    RUNNING = "running"
    NEEDS_INPUT = "needs_input"
    PAUSED = "paused"
    INTERRUPTED = "interrupted"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


# The states in which a task goes on without a person.
GOING = (TaskState.QUEUED, TaskState.RUNNING)


class Action(StrEnum):
    """What a person can do to a task."""

    PAUSE = "pause"
    RESUME = "resume"
    ANSWER = "answer"
    CANCEL = "cancel"
    DISCARD = "discard"


_OPEN_ACTIONS = {
    TaskState.QUEUED: (Action.PAUSE, Action.CANCEL),
    TaskState.RUNNING: (Action.PAUSE, Action.CANCEL),
    TaskState.NEEDS_INPUT: (Action.ANSWER, Action.CANCEL, Action.DISCARD),
    TaskState.PAUSED: (Action.RESUME, Action.CANCEL, Action.DISCARD),
    TaskState.INTERRUPTED: (Action.RESUME, Action.CANCEL, Action.DISCARD),
}


class CallKind(StrEnum):
    """Whom a paid call goes to."""

    AGENT = "agent"
    BRAIN = "brain"
    JUDGE = "judge"
    # The simulated user of a conversation. Its calls are made within the agent's.
    SIMULATOR = "simulator"
    # A scoring command. It is recorded like the others, and costs only time.
    SCORER = "scorer"
    # The tiny call that checks a model. It counts only toward the task's total spend.
    PROBE = "probe"


@dataclass(frozen=True)
class Question:
    """What a task asks a person when it cannot go on."""

    key: str
    text: str
    # The allowed answers, each with its meaning. If it is empty, any answer is allowed.
    choices: dict[str, str] = field(default_factory=dict)


@dataclass
class Spend:
    """The tokens and the cost of a task's calls of one kind."""

    tokens: int | None = None
    cost_usd: float | None = None
    unpriced_calls: int = 0

    def add(self, tokens: int | None, cost_usd: float | None) -> None:
        """Count one call. Its cost is None where the price is unknown."""
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        if cost_usd is None:
            self.unpriced_calls += 1
        else:
            self.cost_usd = (self.cost_usd or 0) + cost_usd


@dataclass(frozen=True)
class TaskProgress:
    """The stage that a task is in, and how far it has come in it."""

    stage: str
    done: int | None = None
    total: int | None = None
    # The provider or model whose answer is overdue.
    waiting_for: str | None = None


class Task(Record):
    """One durable run of a workflow, with its limits, its spend and its result."""

    __tablename__ = "tasks"
    __table_args__ = (
        Index(None, "state", "position"),
        Index(None, "agent_id", "position"),
        Index(None, "kind", "position"),
    )

    kind: Mapped[str]
    workflow_version: Mapped[int]
    queue: Mapped[str]
    input: Mapped[Json]
    agent_id: Mapped[str | None] = mapped_column(Computed("input ->> 'agent_id'", persisted=True))
    state: Mapped[TaskState] = mapped_column(default=TaskState.QUEUED)
    progress: Mapped[TaskProgress | None] = mapped_column(TypedJson(TaskProgress))
    question: Mapped[Question | None] = mapped_column(TypedJson(Question))
    result: Mapped[Json | None]
    error: Mapped[str | None]
    published_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    # Every claim takes a new token, and every write by a worker checks it.
    token: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]

    auto_resume: Mapped[bool] = mapped_column(default=False, server_default="false")
    # How many steps and calls were recorded at its last interruption, and how often it died there.
    recorded_at_death: Mapped[int] = mapped_column(default=0, server_default="0")
    deaths_in_place: Mapped[int] = mapped_column(default=0, server_default="0")

    max_calls: Mapped[int | None]
    max_seconds: Mapped[float | None]
    max_cost_usd: Mapped[float | None]
    cost_limit_is_default: Mapped[bool] = mapped_column(default=False, server_default="false")
    calls: Mapped[int] = mapped_column(default=0)
    brain_calls: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    cost_usd: Mapped[float | None]
    judge_calls: Mapped[int] = mapped_column(default=0, server_default="0")
    tokens: Mapped[int | None] = mapped_column(BigInteger)
    spend: Mapped[dict[CallKind, Spend] | None] = mapped_column(TypedJson(dict[CallKind, Spend]))
    # Set aside for calls in flight, and for those whose cost was never learned.
    reserved_usd: Mapped[float] = mapped_column(default=0.0, server_default="0")

    @property
    def actions(self) -> tuple[Action, ...]:
        """What a person can do to it in its current state."""
        return _OPEN_ACTIONS.get(self.state, ())

    @property
    def partial_reason(self) -> str | None:
        """Why it did only a part of its work, if it ran to its end and did."""
        return partial_reason(self.kind, self.result)

    @property
    def next_steps(self) -> list[Offer]:
        """What its error or its question offers to do."""
        message = self.error or (self.question.text if self.question else "")
        return offers_in(message, {it: self.input.get(it) for it in ("agent_id", "project_id")})


class TaskEvent(Record):
    """A change of a task's state, or something that the task told its owner."""

    __tablename__ = "task_events"

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), index=True)
    state: Mapped[TaskState]
    message: Mapped[str]

    @property
    def is_announcement(self) -> bool:
        """Whether the task announced this. Only then is the id derived from a key."""
        return self.id.version == 5


class Schedule(Record):
    """A kind of task that is started at a fixed interval."""

    __tablename__ = "schedules"

    name: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    input: Mapped[Json]
    every_seconds: Mapped[float]
    auto_resume: Mapped[bool]
    next_run_at: Mapped[datetime] = mapped_column(index=True)
    last_task_id: Mapped[UUID | None] = mapped_column(ForeignKey("tasks.id"))


class Pulse(Base):
    """When a queue's worker, or beat, last reported that it is alive."""

    __tablename__ = "pulses"

    role: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    pid: Mapped[int] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
    # Workers share a task only where both agree.
    version: Mapped[str | None]
    secret_key_digest: Mapped[str | None]


class Step(Base):
    """The stored result of a finished step, or a person's answer to a question."""

    __tablename__ = "task_steps"

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    result: Mapped[Any] = mapped_column(JSON, nullable=False)


class Call(Base):
    """The stored response of a paid call. It is looked up by its request, never by order."""

    __tablename__ = "task_calls"

    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    request_hash: Mapped[str] = mapped_column(primary_key=True)
    repeat: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[CallKind]
    response: Mapped[Json]
    seconds: Mapped[float]
    cost_usd: Mapped[float | None]


@dataclass(frozen=True)
class BatchSpend:
    """What a batch's worker has spent. The task's own worker counts the calls of the agent."""

    brain_calls: int = 0
    judge_calls: int = 0
    cost_usd: float | None = None
    tokens: int | None = None
    spend: dict[CallKind, Spend] = field(default_factory=dict)
    reserved_usd: float = 0

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "BatchSpend":
        """Return the spend in the values for a task's row."""
        return cls(**{each.name: columns[each.name] for each in fields(cls)})

    @property
    def committed_usd(self) -> float:
        """What is spent, or stays set aside if the worker dies now."""
        return (self.cost_usd or 0) + self.reserved_usd


class BatchRow(Base):
    """The lease under which another worker makes some of a task's calls."""

    __tablename__ = "task_batches"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), index=True)
    # The task's token when the batch was offered. A batch does not outlast that run of the task.
    token: Mapped[int]
    # It holds credentials, and is removed when the batch is claimed.
    encrypted_workspace: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    has_ended: Mapped[bool] = mapped_column(default=False)
    # How many calls its worker takes at once. None before the claim, and 0 until it is ready.
    room: Mapped[int | None]
    problem: Mapped[str | None]
    # The most that its worker may spend in all.
    allowance_usd: Mapped[float] = mapped_column(default=0.0)
    spent: Mapped[BatchSpend] = mapped_column(TypedJson(BatchSpend), default=BatchSpend())
    # The part of `spent` that the task's row already includes.
    counted: Mapped[BatchSpend] = mapped_column(TypedJson(BatchSpend), default=BatchSpend())


class BatchCall(Base):
    """A call that was handed to a batch's worker, which records it like any other."""

    __tablename__ = "task_batch_calls"

    batch_id: Mapped[UUID] = mapped_column(
        ForeignKey("task_batches.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    request: Mapped[Json]
    is_over: Mapped[bool] = mapped_column(default=False)


def answer_step(key: str) -> str:
    """Return the name of the step under which the answer to a question is stored."""
    return f"answer: {key}"
