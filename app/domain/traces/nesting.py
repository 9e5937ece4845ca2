"""Every span of a trace in reading order: each below its parent, and siblings by their start."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from app.domain.traces.tree import in_order
from app.integrations.trace_formats import Span


@dataclass(frozen=True, slots=True)
class Nested:
    span: Span
    depth: int
    # It names a parent that has not arrived, or that lies below itself.
    is_orphan: bool


def nested(spans: Iterable[Span]) -> list[Nested]:
    """Unlike `tree_of`, it keeps scorers and gives no span a parent that it does not name."""
    ordered = sorted(spans, key=in_order)
    known = {span.span_id for span in ordered}
    children: dict[str | None, list[Span]] = defaultdict(list)
    for span in ordered:
        children[span.parent_id if span.parent_id in known else None].append(span)
    # No top leads to spans whose parents form a circle, so each span is a start as a last resort.
    pending = [(span, 0) for span in reversed([*children[None], *ordered])]
    placed: dict[str, Nested] = {}
    while pending:
        span, depth = pending.pop()
        if span.span_id not in placed:
            is_orphan = depth == 0 and span.parent_id is not None and not span.is_root
            placed[span.span_id] = Nested(span, depth, is_orphan)
            pending += [(child, depth + 1) for child in reversed(children[span.span_id])]
    return list(placed.values())
