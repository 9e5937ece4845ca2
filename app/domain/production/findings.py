"""What a check finds, as it is stored: coverage, verdicts and a summary of the traffic."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field

from app.domain.production.periods import Period
from app.stats import BaselineBasis, Estimate, Side

_CAVEAT = (
    "This comparison does not establish causation: traffic, models and other changes may differ "
    "between its sides too."
)
_MOST_GAPS_LISTED = 100


class Cause(StrEnum):
    """Why the traces of some time are missing or incomplete."""

    BUDGET = "budget"
    TOO_LARGE = "too_large"
    DISK = "disk"
    DELETED = "deleted"
    DOWNTIME = "downtime"
    NOT_COLLECTED = "not_collected"
    PARTIAL = "partial"


@dataclass(frozen=True)
class CoverageGap:
    """A time whose traces are missing or incomplete."""

    since: datetime
    until: datetime
    cause: Cause

    @property
    def period(self) -> Period:
        """The gap's time."""
        return Period(self.since, self.until)


@dataclass(frozen=True)
class Coverage:
    """How much of a period the stored traces cover."""

    since: datetime
    until: datetime
    # Of the time. None for a period without length.
    share: float | None
    complete: bool
    # The provider listed them, but could not deliver them. They may be any agent's.
    missed_traces: int
    gaps: list[CoverageGap]

    @property
    def period(self) -> Period:
        """The time that it is about."""
        return Period(self.since, self.until)

    @property
    def uncollected(self) -> list[Period]:
        """The gaps that a later pull can still fill."""
        waiting = (Cause.NOT_COLLECTED, Cause.PARTIAL)
        return sorted(gap.period for gap in self.gaps if gap.cause in waiting)

    def shortened(self) -> Self:
        """Return it with only its latest gaps, to be stored or shown."""
        return replace(self, gaps=self.gaps[-_MOST_GAPS_LISTED:])


class ProductionVerdict(StrEnum):
    """What the comparison of a window with its reference concluded."""

    NOT_COMPARABLE = "not_comparable"
    INSUFFICIENT_EVIDENCE = "insufficient_evidence"
    IMPROVED = "improved"
    REGRESSED = "regressed"
    NO_MATERIAL_CHANGE = "no_material_change"


@dataclass(frozen=True)
class ComparedSide(Side):
    """One side's estimate, and the traces that it rests on. A missing reference has none."""

    since: datetime | None = None
    until: datetime | None = None
    traces: int | None = None
    unknown_traces: int | None = None
    rollout_traces: int = 0
    revisions: list[str] = field(default_factory=list)
    digest: str | None = None
    coverage: Coverage | None = None


@dataclass(frozen=True)
class WindowVerdict:
    """The verdict on a window against its reference, with its reasons and the next step."""

    verdict: ProductionVerdict
    reasons: list[str]
    next_step: str
    reference: ComparedSide
    current: ComparedSide
    # Current less expected, with the verdict's interval. Unknown where no verdict is allowed.
    difference: Estimate
    traces_needed: int | None
    # The current side's level if nothing had changed, and which hours it is taken from.
    expected: float | None = None
    expected_from: BaselineBasis | None = None
    caveat: str = _CAVEAT
    # Nothing is wrong with the current side itself, so it could be a reference. It is not stored.
    current_is_sound: Annotated[bool, Field(exclude=True)] = field(default=False, compare=False)


@dataclass(frozen=True)
class MetricSummary:
    """A metric's mean, and the number of traces for which it is known."""

    mean: float | None
    n: int


@dataclass(frozen=True)
class LatencySummary(MetricSummary):
    """The summary of latency, which also has a p95."""

    p95: float | None


@dataclass(frozen=True)
class TrafficSummary:
    """The figures that describe a period without judging it."""

    traces: int
    metrics: dict[str, LatencySummary | MetricSummary]
