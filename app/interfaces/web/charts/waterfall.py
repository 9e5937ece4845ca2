"""Where the bars of a trace's steps lie, in percent of the time that those steps cover."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.database import Json

_THINNEST = 0.6
# Deeper steps would leave no room for their names.
_DEEPEST = 10


@dataclass(frozen=True)
class Bar:
    """The place of one step's bar."""

    left: float
    width: float
    # Its start or its end is unknown, so the bar shows only the other.
    is_guess: bool


@dataclass(frozen=True)
class Waterfall:
    """The bars of a trace's steps, with the time that they cover."""

    # None for a step without any time.
    bars: list[Bar | None]
    indents: list[int]
    from_ms: float | None
    to_ms: float | None


def waterfall(steps: Sequence[Json]) -> Waterfall:
    """Lay out a trace's steps."""
    shallowest = min((step["depth"] for step in steps), default=0)
    indents = [min(step["depth"] - shallowest, _DEEPEST) for step in steps]
    first = min((step["offset_ms"] for step in steps if step["offset_ms"] is not None), default=0)
    ends = [_start(step, first) + (step["span"]["latency_ms"] or 0) for step in steps]
    if not any(map(_has_time, steps)):
        return Waterfall([None] * len(steps), indents, None, None)
    last = max(ends)
    bars = [_bar(step, first, last - first or 1) if _has_time(step) else None for step in steps]
    return Waterfall(bars, indents, first, last)


def _has_time(step: Json) -> bool:
    return step["offset_ms"] is not None or step["span"]["latency_ms"] is not None


def _start(step: Json, first: float) -> float:
    return first if step["offset_ms"] is None else float(step["offset_ms"])


def _bar(step: Json, first: float, extent: float) -> Bar:
    latency = step["span"]["latency_ms"]
    left = min(100 * (_start(step, first) - first) / extent, 100 - _THINNEST)
    width = 100 - left if step["span"]["running"] else 100 * (latency or 0) / extent
    is_guess = step["offset_ms"] is None or latency is None
    return Bar(round(left, 2), round(max(width, _THINNEST), 2), is_guess)
