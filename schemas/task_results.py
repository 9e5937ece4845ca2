"""The result of each kind of task. The OpenAPI spec publishes them under these names.

A field that a release adds has a default, because results stored earlier lack it.
"""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from schemas.verdicts import HoldoutResult, Interval, RevisionComparison, TradeOffSide, VerdictBasis


@dataclass(frozen=True)
class SkippedFile:
    """A file that a scan did not read."""

    path: str
    reason: str


@dataclass(frozen=True)
class DetectResult:
    """The agents that a project has at one revision."""

    agent_ids: list[UUID]
    skipped: list[SkippedFile]
    revision: str
    notes: list[str]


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
    notes: list[str]


@dataclass(frozen=True)
class DraftCasesResult:
    """The dataset that the brain wrote or labelled."""

    dataset_id: UUID
    case_count: int
    notes: list[str]
