"""Lays out a system's graph from left to right, with its entry first."""

from collections import defaultdict
from dataclasses import dataclass
from textwrap import wrap

from app.core.database import Json

_WIDTH, _HEIGHT = 184, 44
_COLUMN_GAP, _ROW_GAP, _MARGIN = 72, 16, 8
_LINE_CHARACTERS, _LINE_HEIGHT = 23, 15
# How far a link between two nodes of a column swings out, and how much more for each row.
_SWING, _SWING_PER_ROW = 22, 16


@dataclass(frozen=True)
class NodeBox:
    """A node's place, with its name broken into lines of (y, text)."""

    node: Json
    x: float
    y: float
    lines: list[tuple[float, str]]
    width: int = _WIDTH
    height: int = _HEIGHT

    @property
    def middle(self) -> float:
        """The height at which links meet it."""
        return self.y + _HEIGHT / 2


@dataclass(frozen=True)
class LinkCurve:
    """A link as the `d` of an SVG path. One curve stands for a link and its way back."""

    link: Json
    path: str
    is_mutual: bool


@dataclass(frozen=True)
class SystemLayout:
    """The boxes and curves of a graph, and the size that they need."""

    width: float
    height: float
    boxes: list[NodeBox]
    curves: list[LinkCurve]


def system_layout(system: Json) -> SystemLayout:
    """Return the layout of a system as the API gives it."""
    columns = _columns(system)
    most_rows = max(map(len, columns))
    boxes = {}
    for column, nodes in enumerate(columns):
        for row, node in enumerate(nodes):
            x = _MARGIN + column * (_WIDTH + _COLUMN_GAP)
            y = _MARGIN + (row + (most_rows - len(nodes)) / 2) * (_HEIGHT + _ROW_GAP)
            boxes[node["name"]] = NodeBox(node, x, y, _lines(node["name"], y))
    bottom = _MARGIN + most_rows * (_HEIGHT + _ROW_GAP) - _ROW_GAP
    curves = _curves(system["links"], boxes, bottom)
    ends = [(boxes[each.link["source"]], boxes[each.link["target"]]) for each in curves]
    right = max(box.x for box in boxes.values()) + _WIDTH
    right = max([right, *(a.x + _WIDTH + _swing(a, b) for a, b in ends if a.x == b.x)])
    passes_below = any(abs(a.x - b.x) > _WIDTH + _COLUMN_GAP for a, b in ends)
    height = bottom + _MARGIN + _HEIGHT * passes_below
    return SystemLayout(right + _MARGIN, height, list(boxes.values()), curves)


def _columns(system: Json) -> list[list[Json]]:
    """A node's column is its distance from the entry. Guardrails come last in theirs."""
    depths: dict[str, int] = {}
    columns = defaultdict(list)
    for node in system["nodes"]:
        depth = depths.setdefault(node["name"], 1 if depths else 0)
        columns[depth].append(node)
        for link in system["links"]:
            if link["source"] == node["name"]:
                depths.setdefault(link["target"], depth + 1)
    return [
        sorted(nodes, key=lambda node: node["kind"] == "guardrail")
        for _, nodes in sorted(columns.items())
    ]


def _lines(name: str, top: float) -> list[tuple[float, str]]:
    lines = wrap(name, _LINE_CHARACTERS, max_lines=2, placeholder="…")
    first = top + (_HEIGHT - (len(lines) - 1) * _LINE_HEIGHT) / 2
    return [(first + index * _LINE_HEIGHT, line) for index, line in enumerate(lines)]


def _curves(links: list[Json], boxes: dict[str, NodeBox], bottom: float) -> list[LinkCurve]:
    ways = {(link["source"], link["target"], link["kind"]) for link in links}
    curves: dict[object, LinkCurve] = {}
    for link in links:
        source, target, kind = link["source"], link["target"], link["kind"]
        # Most agents have the same guardrails, whose lines would hide the rest.
        key = target if kind == "guardrail" else (frozenset((source, target)), kind)
        is_mutual = source != target and (target, source, kind) in ways
        path = _path(boxes[source], boxes[target], bottom)
        curves.setdefault(key, LinkCurve(link, path, is_mutual))
    return list(curves.values())


def _path(source: NodeBox, target: NodeBox, bottom: float) -> str:
    if source.x == target.x:
        x, out = source.x + _WIDTH, source.x + _WIDTH + _swing(source, target) * 4 / 3
        # Those that go down and those that go up meet a box apart.
        shift = 8 if source.y <= target.y else -8
        start, end = source.middle + shift, target.middle - shift
        return f"M{x},{start} C{out:.0f},{start} {out:.0f},{end} {x},{end}"
    if abs(source.x - target.x) > _WIDTH + _COLUMN_GAP:
        start, end, low = source.x + _WIDTH / 2, target.x + _WIDTH / 2, bottom + _HEIGHT * 1.2
        return (
            f"M{start},{source.y + _HEIGHT} C{start},{low} {end},{low} {end},{target.y + _HEIGHT}"
        )
    start, end = (
        (source.x + _WIDTH, target.x) if source.x < target.x else (source.x, target.x + _WIDTH)
    )
    half = (start + end) / 2
    first, last = source.middle, target.middle
    return f"M{start},{first} C{half},{first} {half},{last} {end},{last}"


def _swing(source: NodeBox, target: NodeBox) -> float:
    return _SWING + _SWING_PER_ROW * abs(source.y - target.y) / (_HEIGHT + _ROW_GAP)
