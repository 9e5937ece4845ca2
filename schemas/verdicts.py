"""What a comparison of two revisions measured. Task results and stored improvements hold these."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal
from uuid import UUID


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float


class VerdictBasis(StrEnum):
    """What decides whether an answer is good."""

    LABELS = "labels"
    MODEL_LABELS = "model_labels"
    JUDGE = "judge"
    CHECKED_JUDGE = "checked_judge"
    # A pattern or a command, on cases without labels.
    RULE = "rule"
    NONE = "none"


class QualityBasis(StrEnum):
    """What the quality guardrail measures."""

    SCORES = "scores"
    # Nothing can score an answer. One that is the same is no worse, and any other may be.
    SAME_ANSWERS = "same_answers"
    # Only the custom scorer can score an answer, and changing the answers is the aim.
    CRASHES = "crashes"


class ProbeResult(StrEnum):
    """How the probes of a finalist's outputs ended."""

    PASSED = "passed"
    FAILED = "failed"
    UNFINISHED = "unfinished"


class ReviewOutcome(StrEnum):
    """What a person's blind reviews say of a gain."""

    # The verdict is still that of the scores.
    TOO_FEW = "too_few"
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"
    REFUTED = "refuted"


class EarlyStop(StrEnum):
    """Why a finalist was not run on the whole holdout."""

    # Its gain was beyond doubt.
    SETTLED = "settled"
    # The other cases could hardly have verified it.
    FUTILE = "futile"
    # A finalist that was better on validation had been verified.
    OVERTAKEN = "overtaken"


@dataclass(frozen=True)
class QualityGuardrailResult:
    """Whether a change with another goal has left quality within the margin."""

    holds: bool
    change: float | None
    # One-sided, 95%.
    lower_bound: float | None
    margin: float
    cases: int
    reason: str


@dataclass(frozen=True)
class PartResult:
    """A finalist beside the baseline on one part of a holdout from traces."""

    part: str
    cases: int
    baseline: float
    candidate: float
    gain: Interval


@dataclass(frozen=True)
class HoldoutResult:
    """A finalist beside the baseline on the holdout, in the goal's own unit."""

    goal: str
    cases: int
    scored: int
    won: int
    lost: int
    baseline: float | None
    candidate: float | None
    baseline_interval: Interval | None
    candidate_interval: Interval | None
    # Above 0 is better, for every goal.
    gain: Interval | None
    # The gain on the scale of min_effect: for latency and cost, a share of the baseline.
    effect: float | None
    min_effect: float
    p_value: float | None
    alpha: float
    use: int
    guardrail: QualityGuardrailResult | None
    quality_basis: QualityBasis | None
    # None until the gain has passed the test, which is when the outputs are probed.
    probes: ProbeResult | None = None
    # Empty unless the cases mix a focus with ordinary runs.
    parts: list[PartResult] = field(default_factory=list, kw_only=True)
    # After an early stop, the figures are of the cases that were run, and `gain` allows for it.
    stopped: EarlyStop | None = None
    cases_not_run: int = 0


@dataclass(frozen=True)
class ReviewResult:
    """Where the blind review of a finalist stands. `ReviewResultSchema` describes the fields."""

    outcome: ReviewOutcome
    pairs: int
    alike: int
    reviewed: int
    counted: int
    gain: Interval | None
    agreement: Interval | None
    more_needed: int | None
    rubric_id: UUID | None
    summary: str = ""


@dataclass(frozen=True)
class TradeOffSide:
    """The holdout means of the baseline or of a finalist. The last four are a finalist's."""

    name: str
    score: float | None
    quality: float | None
    reliability: float | None
    latency_ms: float | None
    cost_usd: float | None
    # The sides that are no worse in any mean, and better in one.
    dominated_by: list[str]
    improvement_id: UUID | None = None
    verified: bool | None = None
    won: int | None = None
    lost: int | None = None


@dataclass(frozen=True)
class RevisionComparison:
    """A revision beside another one, on the same cases."""

    # The other revision's.
    score: Interval | None
    change: Interval | None
    scored: int
    won: int
    lost: int
    # One-sided, for a loss.
    p_value: float | None


@dataclass(frozen=True)
class TagResult:
    """The score on the cases with one tag. It describes them, and is no test of its own."""

    tag: str
    # Those that were scored, on both sides if there are two.
    cases: int
    score: Interval
    # The baseline's or the other revision's, on the same cases.
    baseline: Interval | None


@dataclass(frozen=True)
class PassRate:
    """pass^k: the chance that all of k runs of a case get the full score."""

    k: int
    score: float | None
    baseline: float | None


@dataclass(frozen=True)
class CheckCounts:
    """How often a regression check was run on one revision, and how often it failed."""

    runs: int
    failures: int


@dataclass(frozen=True)
class RepairGuardrail:
    """Whether a repair left a test suite, the earlier checks or the agent's quality intact."""

    name: str
    # None is unknown: it could not be run on the baseline either, or has too few cases.
    holds: bool | None
    detail: str
    quality: QualityGuardrailResult | None = None


@dataclass(frozen=True)
class RepairEvidence:
    """What verified a repair."""

    check_id: UUID
    title: str
    issue_id: UUID | None
    trace_ids: list[str]
    baseline: CheckCounts
    candidate: CheckCounts
    # Only an intermittent bug needs a statistical test.
    p_value: float | None
    alpha: float | None
    guardrails: list[RepairGuardrail]
    reviewed: bool


@dataclass(frozen=True)
class ProposalTest:
    """A proposal's draft beside the active prompt, on validation cases."""

    state: Literal["running", "tested", "untested"]
    summary: str = "Its test is running."
    cases: int | None = None
    baseline: float | None = None
    candidate: float | None = None
    guardrail: QualityGuardrailResult | None = None
    evaluator_id: UUID | None = None
    notes: list[str] = field(default_factory=list)
