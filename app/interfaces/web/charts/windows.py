"""A measurement window by window. Places are percentages, so the text keeps its size on a phone."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.core.database import Json

_TICKS = 4
# Beyond these, the arithmetic of an axis overflows or underflows.
_LARGEST, _SMALLEST = 1e100, 1e-100
_THINNEST = 0.4
_SHORTEST = timedelta(minutes=5)
_LABELS_APART = 25


@dataclass(frozen=True)
class Stretch:
    """A range along one axis, in percent."""

    start: float
    size: float

    @property
    def end(self) -> float:
        """Where it ends."""
        return round(self.start + self.size, 2)

    @property
    def middle(self) -> float:
        """Where its middle is."""
        return round(self.start + self.size / 2, 2)


@dataclass(frozen=True)
class Band:
    """The place of an estimate and its interval. Without a bound it reaches the edge."""

    estimate: float
    y: Stretch
    is_open_above: bool
    is_open_below: bool


@dataclass(frozen=True)
class ChartWindow:
    """The place of one window and its two sides."""

    point: Json
    x: Stretch
    reference: Band | None
    current: Band | None
    # The place of its expected level.
    expected: float | None


@dataclass(frozen=True)
class Mark:
    """The place of a deployment."""

    deployment: Json
    x: float
    has_label: bool


@dataclass(frozen=True)
class Plot:
    """A measurement's chart, ready to draw."""

    since: datetime
    until: datetime
    # Each value, and its place.
    ticks: list[tuple[float, float]]
    windows: list[ChartWindow]
    marks: list[Mark]
    gaps: list[tuple[Json, Stretch]]


def plot(chart: Json) -> Plot:
    """Lay out a reply of ChartSchema, without the empty time before its first event."""
    moments = [_time(it["deployed_at"] or it["first_seen_at"]) for it in chart["deployments"]]
    starts = [_time(each["since"]) for each in (*chart["points"], *chart["gaps"])]
    until = _time(chart["until"])
    first = min([until - _SHORTEST, *starts, *moments])
    since = max(_time(chart["since"]), first - (until - first) / 25)
    ticks = _ticks(chart)

    def x(moment: datetime) -> float:
        return _percent((moment - since) / (until - since))

    def during(period: Json) -> Stretch:
        return _stretch(x(_time(period["since"])), x(_time(period["until"])))

    def window(point: Json) -> ChartWindow:
        bands = _band(point["reference"], ticks), _band(point["current"], ticks)
        expected = None if point["expected"] is None else _y(point["expected"], ticks)
        return ChartWindow(point, during(point), *bands, expected)

    return Plot(
        since,
        until,
        [(tick, _y(tick, ticks)) for tick in ticks],
        list(map(window, chart["points"])),
        _marks(chart["deployments"], [x(moment) for moment in moments]),
        [(gap, during(gap)) for gap in chart["gaps"]],
    )


def _ticks(chart: Json) -> list[float]:
    """Return round values that enclose all that is known."""
    sides = [point[side] for point in chart["points"] for side in ("reference", "current")]
    known = [side[part] for side in sides for part in ("estimate", "low", "high")]
    known += [point["expected"] for point in chart["points"]]
    values = [min(max(value, -_LARGEST), _LARGEST) for value in known if value is not None]
    if not values:
        return []
    low, high = min(values), max(values)
    if high - low <= max(abs(high) / 1000, _SMALLEST):
        room = abs(high) / 10 if abs(high) > _SMALLEST else 1
        low, high = (max(low - room, 0) if low >= 0 else low - room), high + room
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [float(f"{count * step:.10g}") for count in steps]


def _band(side: Json, ticks: list[float]) -> Band | None:
    if side["estimate"] is None:
        return None
    top = 0 if side["high"] is None else _y(side["high"], ticks)
    bottom = 100 if side["low"] is None else _y(side["low"], ticks)
    estimate = _y(side["estimate"], ticks)
    return Band(estimate, _stretch(top, bottom), side["high"] is None, side["low"] is None)


def _marks(deployments: list[Json], places: list[float]) -> list[Mark]:
    """Place the deployments. Where labels would collide, the later one keeps its own."""
    marks, labelled = [], math.inf
    for deployment, place in reversed(list(zip(deployments, places, strict=True))):
        if has_room := labelled - place >= _LABELS_APART:
            labelled = place
        marks.append(Mark(deployment, place, has_room))
    return marks[::-1]


def _y(value: float, ticks: list[float]) -> float:
    return _percent((ticks[-1] - value) / (ticks[-1] - ticks[0]))


def _stretch(start: float, end: float) -> Stretch:
    size = max(round(end - start, 2), _THINNEST)
    return Stretch(round(min(start, 100 - size), 2), size)


def _percent(share: float) -> float:
    return round(min(max(share, 0), 1) * 100, 2)


def _time(moment: str) -> datetime:
    return datetime.fromisoformat(moment)
