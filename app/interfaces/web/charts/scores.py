"""Plots of intervals and of a search's attempts. Places are in percent, so any width fits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.core.database import Json

_STEPS = 4


@dataclass(frozen=True)
class Axis:
    """An axis with round ticks."""

    ticks: list[float]

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "Axis":
        """Return an axis that encloses the known values."""
        known = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(known), max(known)
        if math.isclose(low, high, abs_tol=1e-12):
            low, high = (min(low, 0), max(high, 0)) if abs(low) > 1e-12 else (0, 1)
        rough = (high - low) / _STEPS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(size * unit for size in (1, 2, 2.5, 5, 10) if size * unit >= rough * (1 - 1e-9))
        first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
        return cls([round(index * step, 14) for index in range(first, max(last, first + 1) + 1)])

    def across(self, value: float) -> float:
        """Return a value's distance from the left, in percent."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    def down(self, value: float) -> float:
        """Return a value's distance from the top, in percent."""
        return round(100 - self.across(value), 2)


def interval_axis(intervals: Iterable[Json], marks: Iterable[float] = ()) -> Axis:
    """Return an axis that encloses the intervals and the marks."""
    ends = (each[end] for each in intervals for end in ("low", "estimate", "high"))
    return Axis.around([*ends, *marks])


@dataclass(frozen=True)
class Dot:
    """An attempt's place in the plot of a search."""

    attempt: Json
    value: float
    x: float
    y: float
    # It was stopped early, so its mean is of fewer cases than the others'.
    is_partial: bool


@dataclass(frozen=True)
class SearchPlot:
    """The validation results of a search's attempts."""

    axis: Axis
    baseline: float | None
    dots: list[Dot]
    # Of those that beat the baseline.
    best: Dot | None


def search_plot(attempts: Sequence[Json], field: str, less_is_better: bool) -> SearchPlot | None:
    """Lay out a search's attempts, or return None if none has been measured."""
    measured = [each for each in attempts if (each["validation"] or {}).get(field) is not None]
    if not measured:
        return None
    baseline = (measured[-1]["baseline"] or {}).get(field)
    axis = Axis.around([baseline, *(each["validation"][field] for each in measured)])
    most_cases = max(each["validation_cases"] for each in measured)
    dots = [
        Dot(
            each,
            value := each["validation"][field],
            round(100 * (index + 0.5) / len(measured), 2),
            axis.down(value),
            each["validation_cases"] < most_cases,
        )
        for index, each in enumerate(measured)
    ]
    ahead = [dot for dot in dots if dot.attempt["status"] in ("contender", "finalist")]
    best = (min if less_is_better else max)(ahead, key=lambda dot: dot.value, default=None)
    return SearchPlot(axis, baseline, dots, best)
