"""The result of each kind of task. The OpenAPI spec publishes them under these names.

A field that a release adds has a default, because results stored earlier lack it.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal
from uuid import UUID

from typing_extensions import TypedDict

from schemas.verdicts import (
    HoldoutResult,
    Interval,
    PassRate,
    ProposalTest,
    RevisionComparison,
    TagResult,
    TradeOffSide,
    VerdictBasis,
)


@dataclass(frozen=True)
class SkippedFile:
    """A file that a scan did not read."""

    path: str
    reason: str


@dataclass(frozen=True)
class AcquisitionReport:
    """An acquisition as it was when its pull ended. Times are in ISO 8601."""

    id: UUID
    created_at: str
    connection_id: UUID
    task_id: UUID
    continues_id: UUID | None
    since: str
    until: str
    max_traces: int
    state: str
    stop: str | None
    reason: str | None
    can_continue: bool
    retry_at: str | None
    traces: int
    missed_traces: int
    new_spans: int
    known_spans: int
    rejected_spans: int
    scores: int
    notes: list[str]
    finished_at: str | None


@dataclass(frozen=True)
class PullResult:
    """The last acquisition of a pull."""

    acquisition: AcquisitionReport


class FilledFields(TypedDict, total=False):
    """The new value of each field of a binding that changed. The others are left out."""

    selector: dict[str, Any]
    model: str
    tools: list[str]


@dataclass(frozen=True)
class FilledBinding:
    """What an assessment learnt of one agent from its traces."""

    agent_id: UUID
    name: str
    new: bool
    filled: FilledFields


@dataclass(frozen=True)
class DiagnosisCounts:
    """How many traces Ratchet's model read, and how many of its findings were kept and dropped."""

    model: str
    traces: int
    findings: int
    dropped: int


@dataclass(frozen=True)
class MissingSource:
    """Something that an assessment had to do without."""

    what: Literal["code", "provider", "brain"]
    message: str


@dataclass(frozen=True)
class AssessResult:
    """The issues that an assessment found. It is partial if anything is `missing`."""

    project_id: UUID
    outcome: Literal["complete", "partial"]
    traces: int
    issue_ids: list[UUID]
    new_issue_ids: list[UUID]
    new_occurrences: int
    bindings: list[FilledBinding]
    acquisition_ids: list[UUID]
    # None unless a brain was asked.
    diagnosis: DiagnosisCounts | None
    missing: list[MissingSource]
    notes: list[str]


@dataclass(frozen=True)
class DetectResult:
    """The agents that a project has at one revision."""

    agent_ids: list[UUID]
    skipped: list[SkippedFile]
    revision: str
    notes: list[str]


@dataclass(frozen=True)
class PullRequestResult:
    """An improvement's pull request."""

    improvement_id: UUID
    url: str
    branch: str
    # False if an earlier request had opened it.
    is_new: bool


@dataclass(frozen=True)
class ModelTestResult:
    """What a model answered when it was asked for one word."""

    model: str
    answer: str
    seconds: float
    price_known: bool


@dataclass(frozen=True)
class HousekeepingResult:
    """How many expired idempotency keys and worker heartbeats were removed."""

    requests: int
    pulses: int


class GoOutcome(StrEnum):
    """Whether Go proved an improvement on the holdout."""

    VERIFIED = "verified"
    NOT_VERIFIED = "not_verified"


@dataclass(frozen=True)
class GoVerdict:
    """What Go concluded, with the best finalist if one reached the holdout."""

    outcome: GoOutcome
    reason: str
    improvement_id: UUID | None = None
    holdout: HoldoutResult | None = None
    trade_off: list[TradeOffSide] | None = None


@dataclass(frozen=True)
class DraftedSetup:
    """What Go drafted. With `files` and `toml` committed, the next Go drafts nothing."""

    # A sentence on each drafted part, such as the runner or the scorer.
    parts: dict[str, str]
    files: dict[str, str]
    toml: str


@dataclass(frozen=True, kw_only=True)
class GoResult(GoVerdict):
    """Go's verdict, and what it was measured with. That is null if nothing could be measured."""

    goal: str
    dataset_id: UUID | None = None
    evaluator_id: UUID | None = None
    drafted: DraftedSetup | None = None
    application_was_run: bool | None = None
    # How many of the dataset's cases a model labelled.
    model_labelled: int | None = None
    basis: VerdictBasis | None = None
    # Of the best finalist on the holdout. They are empty without tags, and without repeats.
    by_tag: list[TagResult] = field(default_factory=list)
    pass_k: list[PassRate] = field(default_factory=list)
    notes: list[str]


class EvalOutcome(StrEnum):
    """Whether a revision gets through CI."""

    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class WorstCase:
    """A case that scored less than on the other revision, or than in full. Texts are shortened."""

    case_id: UUID
    input: str | None
    expected: str | None
    output: str | None
    error: str | None
    score: float | None
    feedback: str | None = None
    rollout_id: UUID | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluateResult:
    """The score of a revision, and whether it passed."""

    revision: str
    against: str | None
    evaluator_id: UUID
    evaluator_version: int
    dataset_id: UUID
    outcome: EvalOutcome
    reason: str
    cases: int
    scored: int | None
    score: Interval | None
    comparison: RevisionComparison | None
    worst_cases: list[WorstCase]
    # They are empty without tags, and without repeats.
    by_tag: list[TagResult] = field(default_factory=list)
    pass_k: list[PassRate] = field(default_factory=list)
    notes: list[str]


@dataclass(frozen=True)
class DraftCasesResult:
    """The dataset that Ratchet's model wrote or labelled."""

    dataset_id: UUID
    case_count: int
    notes: list[str]
    # Set if it gave fewer cases than were asked for.
    partial_reason: str | None = None


@dataclass(frozen=True)
class ObserveResult:
    """The observation of one check. There is none if the agent has no confirmed selector."""

    monitor_id: UUID
    observation_id: UUID | None
    # Why there is none, or why some of the provider's traces could not be pulled.
    partial_reason: str | None = None


@dataclass(frozen=True)
class NotifyResult:
    """How many alerts a channel took."""

    channel_id: UUID
    delivered: int


@dataclass(frozen=True)
class CycleRemark:
    """Something that failed in one part of a cycle, or that the cycle left on purpose."""

    part: str
    agent: str | None
    message: str


@dataclass(frozen=True)
class ScoreProductionResult:
    """How many of a monitor's traces a judge has read, and why it stopped if it did so early."""

    monitor_id: UUID
    traces: int
    note: str | None


@dataclass(frozen=True)
class CycleResult:
    """A cycle as it was when its task ended. The times are in ISO 8601."""

    cycle_id: UUID
    created_at: str
    task_id: UUID
    is_scheduled: bool
    checked_at: str | None
    agents: dict[str, int] | None
    escalated: list[str]
    proposals: list[UUID]
    followed_up: list[UUID]
    problems: list[CycleRemark]
    notes: list[CycleRemark]
    outcome: str | None


@dataclass(frozen=True)
class FixResult:
    """Whether Fix reproduced the bug, and whether it verified a repair."""

    outcome: Literal["verified", "not_verified"]
    reason: str
    improvement_id: UUID | None
    reproduced: bool
    check_id: UUID | None
    issue_id: UUID | None
    trace_ids: list[str]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ProposalTrialResult(ProposalTest):
    """The offline test of one proposal."""

    proposal_id: UUID
