"""The shape of a trace, from whichever of its spans have arrived."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from app.integrations.trace_formats import Span

Number = TypeVar("Number", int, float)
# The id of the span as which an event is stored: an agent's own report of how a run went.
EVENT_SPAN_ID = "event"


@dataclass(slots=True)
class Tree:
    """A trace's own spans, without scorers, as one tree."""

    root: Span | None
    # It has a root, and every other span leads up to it.
    is_whole: bool
    # The agent's own spans, parents first, each with the position of its parent or -1.
    spans: list[Span]
    parents: list[int]
    # The run's event, where it was traced too. It is then none of the tree's spans.
    event: Span | None = None

    def innermost(self, figure: Callable[[Span], Number | None]) -> tuple[list[Number], bool]:
        """Return the non-zero figures with none below them, and whether any figure was nested."""
        has_inner = [False] * len(self.spans)
        found, is_nested = [], False
        for position in reversed(range(len(self.spans))):
            value, parent = figure(self.spans[position]), self.parents[position]
            if value and has_inner[position]:
                is_nested = True
            elif value:
                found.append(value)
            if parent >= 0 and (value or has_inner[position]):
                has_inner[parent] = True
        return found, is_nested

    def tokens(self) -> int | None:
        """Return the total of tokens. A span counts for its own or its children's, if more."""
        below = [0] * (len(self.spans) + 1)
        is_known = False
        for position in reversed(range(len(self.spans))):
            own, inner = self.spans[position].tokens, below[position]
            is_known = is_known or own is not None
            below[self.parents[position]] += own if own and own > inner else inner
        return below[-1] if is_known else None


def in_order(span: Span) -> tuple[bool, int, int, str]:
    """Return a span's sort key: by start, and the longer first of two that start together."""
    return span.start_ns is None, span.start_ns or 0, -(span.end_ns or 0), span.span_id


def tree_of(ordered: Sequence[Span]) -> Tree:
    """Return the tree of spans that are sorted by `in_order`."""
    by_id = {span.span_id: span for span in ordered}
    event = by_id.get(EVENT_SPAN_ID)
    if event and event.is_root and event.latency_ms is None and len(ordered) > 1:
        return replace(tree_of([span for span in ordered if span is not event]), event=event)
    children: dict[str, list[Span]] = {}
    tops = []
    for span in ordered:
        if span.parent_id in by_id:
            children.setdefault(span.parent_id or "", []).append(span)
        else:
            tops.append(span)
    root = _root(tops, children)
    is_whole = root is not None and len(tops) == 1
    if root and not is_whole:
        # A span whose parent is missing may lie below the root, so the two are never added.
        top = root
        while top.parent_id in by_id:
            top = by_id[top.parent_id or ""]
        children.setdefault(root.span_id, []).extend(span for span in tops if span is not top)
        tops = [top]
    spans, parents, reached = _walk(tops, children)
    if len(reached) < len(ordered):
        # Spans whose parents form a circle are reached from no top, and may lie below the root.
        if root:
            circling = [span for span in reversed(ordered) if span.span_id not in reached]
            children.setdefault(root.span_id, []).extend(circling)
        spans, parents, _ = _walk([*tops, *ordered], children)
    return Tree(root, is_whole and len(reached) == len(ordered), spans, parents)


def _walk(
    starts: list[Span], children: dict[str, list[Span]]
) -> tuple[list[Span], list[int], set[str]]:
    spans, parents, reached = [], [], set()
    pending = [(start, -1, False) for start in reversed(starts)]
    while pending:
        span, parent, is_scoring = pending.pop()
        if span.span_id in reached:
            continue
        reached.add(span.span_id)
        is_scoring = is_scoring or span.is_scorer
        if not is_scoring:
            spans.append(span)
            parents.append(parent)
        for child in children.get(span.span_id, ()):
            pending.append((child, len(spans) - 1, is_scoring))
    return spans, parents, reached


def _root(tops: list[Span], children: dict[str, list[Span]]) -> Span | None:
    """Return the one outermost span marked as the root, or else the one without a parent."""
    marked, pending = [], list(tops)
    while pending:
        span = pending.pop()
        if span.is_root and not span.is_scorer:
            marked.append(span)
        elif not span.is_scorer:
            pending += children.get(span.span_id, ())
    if len(marked) == 1:
        return marked[0]
    parentless = [span for span in tops if span.parent_id is None and not span.is_scorer]
    return parentless[0] if len(parentless) == 1 else None


@dataclass(frozen=True, slots=True)
class NestedSpan:
    """A span with its depth in the trace."""

    span: Span
    depth: int
    # It names a parent that has not arrived, or that lies below itself.
    is_orphan: bool


def nested_spans(spans: Iterable[Span]) -> list[NestedSpan]:
    """Return the spans in reading order: each below its parent, and siblings by their start.

    Unlike `tree_of`, it keeps scorers and gives no span a parent that it does not name.
    """
    ordered = sorted(spans, key=in_order)
    known = {span.span_id for span in ordered}
    children: dict[str | None, list[Span]] = defaultdict(list)
    for span in ordered:
        children[span.parent_id if span.parent_id in known else None].append(span)
    # No top leads to spans whose parents form a circle, so each span is a start as a last resort.
    pending = [(span, 0) for span in reversed([*children[None], *ordered])]
    placed: dict[str, NestedSpan] = {}
    while pending:
        span, depth = pending.pop()
        if span.span_id not in placed:
            is_orphan = depth == 0 and span.parent_id is not None and not span.is_root
            placed[span.span_id] = NestedSpan(span, depth, is_orphan)
            pending += [(child, depth + 1) for child in reversed(children[span.span_id])]
    return list(placed.values())
