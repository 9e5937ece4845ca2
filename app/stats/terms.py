"""What a comparison of two periods takes and gives. None is unknown or unbounded."""

from dataclasses import dataclass
from enum import StrEnum

# An outage of two hours touches three hours of the clock.
OUTAGE_HOURS = 3


class Statistic(StrEnum):
    """How a side's values are summed up into one number."""

    RATE = "rate"
    MEAN = "mean"
    P95 = "p95"
    # A mean that counts as a rate when every value is 0 or 1. A cost of 0 throughout does not.
    SCORE = "score"


class Conclusion(StrEnum):
    """What the interval of a difference says, given the threshold."""

    IMPROVED = "improved"
    REGRESSED = "regressed"
    NO_MATERIAL_CHANGE = "no_material_change"
    TOO_UNCERTAIN = "insufficient_evidence"


class BaselineBasis(StrEnum):
    """Which hours the expected level is taken from."""

    # Two cohorts that ran at the same time.
    SAME_HOURS = "same_hours"
    HOUR_OF_WEEK = "hour_of_week"
    # The reference, moved by the rhythm of older weeks in which the agent was another.
    OLDER_WEEKS = "older_weeks"
    # With these two, the history is too short to show the whole rhythm.
    HOUR_OF_DAY = "hour_of_day"
    ALL_HOURS = "all_hours"


class Doubt(StrEnum):
    """What could explain a difference, other than a change of the agent."""

    RHYTHM = "rhythm"
    OUTAGE = "outage"
    # It shows against some parts of the history, and not against others.
    HISTORY = "history"


@dataclass(frozen=True)
class Criterion:
    """What is compared, which way is better, and how much of a difference matters."""

    statistic: Statistic
    higher_is_better: bool
    # The smallest difference that matters, in the metric's own unit.
    threshold: float

    def __post_init__(self) -> None:
        if not self.threshold >= 0:
            raise ValueError("A threshold is 0 or more.")


@dataclass(frozen=True)
class Estimate:
    """A number with the limits of its interval."""

    estimate: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Side(Estimate):
    """One side's estimate with its own 95% interval, which assumes independent traces."""

    n: int
    # How many of its traces are worth one independent trace.
    design_effect: float
    # A rate without a single event. It is only known to lie below `high`.
    zero_events: bool


@dataclass(frozen=True)
class Judgement:
    """What the difference between a window and its expected level shows."""

    conclusion: Conclusion
    # Current minus expected, with the interval that holds over repeated looks.
    difference: Estimate
    # While too uncertain: how many more current traces would settle it, if any number would,
    traces_needed: int | None
    # and how many in all, if the reference could grow as well.
    traces_needed_a_side: int | None
    # The level that the window would have if nothing had changed, and the hours that say so.
    expected: float | None
    basis: BaselineBasis | None
    # What stands in the way of a verdict, although the difference is beyond chance.
    doubt: Doubt | None


@dataclass(frozen=True)
class Comparison(Judgement):
    """A judgement with the two sides that it compares."""

    reference: Side
    current: Side
