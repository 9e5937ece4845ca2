"""What is kept of a result to compare revisions. None is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.unknowns import known_mean

LEAST_COVERAGE = 0.95


@dataclass(frozen=True)
class Reading:
    score: float | None = None
    # The same as the score, unless the goal has a scorer of its own.
    quality: float | None = None
    # The share of repeats that were answered.
    reliability: float | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    # A hash of the outputs, when every repeat gave one.
    answer: str | None = None

    @property
    def has_failed(self) -> bool:
        return self.reliability is not None and self.reliability < 1


@dataclass(frozen=True)
class Means:
    score: float | None
    quality: float | None
    reliability: float | None
    # Of the answered cases, so that a crash looks neither fast nor cheap.
    latency_ms: float | None
    cost_usd: float | None


def means(readings: Sequence[Reading]) -> Means:
    answered = [reading for reading in readings if reading.reliability == 1]
    priced = [reading.cost_usd for reading in answered if reading.cost_usd is not None]
    return Means(
        known_mean(reading.score for reading in readings),
        known_mean(reading.quality for reading in readings),
        known_mean(reading.reliability for reading in readings),
        known_mean(reading.latency_ms for reading in answered),
        known_mean(priced) if len(priced) >= LEAST_COVERAGE * len(answered) else None,
    )
