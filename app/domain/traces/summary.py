"""What a trace's spans and scores add up to. The order of their arrival plays no part."""

import hashlib
import math
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

from app.domain.traces.labels import labels_of
from app.domain.traces.models import CostBasis
from app.domain.traces.packing import Packed
from app.domain.traces.trace_scores import scores_of
from app.domain.traces.tree import Tree, in_order, tree_of
from app.integrations.trace_formats import Score, Span, SpanKind, SpanStatus, moment

_INHERITED = ("service", "session_id", "environment", "release", "revision")
_LONGEST_NAME = 500
_MOST_AGENTS = 50
# Looking a member up in its enum is slow, and these are needed for every span.
_ERROR, _TOOL = SpanStatus.ERROR, SpanKind.TOOL
_span, _size, _fingerprint = attrgetter("span"), attrgetter("size_bytes"), attrgetter("fingerprint")


class TraceSummary:
    def __init__(self, packed: Collection[Packed]) -> None:
        self._packed = packed
        self._spans = sorted(map(_span, packed), key=in_order)
        self._tree = tree_of(self._spans)
        if event := self._tree.event:
            # Last, so that it only fills in what the other spans leave unknown.
            self._spans.sort(key=lambda span: span is event)
        # The span that stands for the trace.
        self.lead = self._tree.root or self._spans[0]
        # These alone need more than their outline.
        self.labelled = [self.lead, event] if event else [self.lead]

    def columns(self, scores: Sequence[Score]) -> dict[str, Any]:
        """The values of a Trace that follow from its evidence."""
        tree, root, spans, lead = self._tree, self._tree.root, self._spans, self.lead
        running = False
        agents: dict[str, None] = {}
        for span in spans:
            running = running or (span.end_ns is None and span.running)
            if span.agent:
                agents[span.agent[:_LONGEST_NAME]] = None
        errors = tool_calls = tool_errors = 0
        for span in tree.spans:
            errors += span.status is _ERROR
            if span.kind is _TOOL:
                tool_calls += 1
                tool_errors += span.status is _ERROR
        start = _first("start_ns", lead, spans)
        cost, basis, model_cost = _costs(tree, _first("trace_cost_usd", lead, spans))
        columns = {
            "name": lead.name and lead.name[:_LONGEST_NAME],
            "digest": self._digest(scores),
            "size_bytes": sum(map(_size, self._packed)),
            "started_at": None if start is None else moment(start),
            "root_span_id": root and root.span_id,
            "complete": tree.is_whole and not running,
            "running": running,
            "span_count": len(spans),
            "status": _status(tree),
            "latency_ms": root and root.latency_ms,
            "cost_usd": cost,
            "cost_basis": basis,
            "model_cost_usd": model_cost,
            "tokens": _tokens(tree, _first("trace_tokens", lead, spans)),
            "error_spans": errors,
            "tool_calls": tool_calls,
            "tool_errors": tool_errors,
            "agents": list(agents)[:_MOST_AGENTS],
            "scores": scores_of(root, tree.event, spans, scores),
            "labels": labels_of(tree.event) | labels_of(lead) if tree.event else labels_of(lead),
        }
        for name in _INHERITED:
            value = _first(name, lead, spans)
            columns[name] = value and value[:_LONGEST_NAME]
        return columns

    def _digest(self, scores: Sequence[Score]) -> str:
        content = hashlib.sha256(b"".join(sorted(map(_fingerprint, self._packed))))
        if scores:
            lines = sorted(repr((score.key, score.span_id, score.value)) for score in scores)
            content.update("".join(lines).encode())
        return content.hexdigest()


def _first(name: str, lead: Span, spans: list[Span]) -> Any:
    if (value := getattr(lead, name)) is None:
        for span in spans:
            if (value := getattr(span, name)) is not None:
                break
    return value


def _status(tree: Tree) -> SpanStatus | None:
    """The root's, unless the run's event reports an error or the root reports nothing."""
    own = tree.root.status if tree.root else None
    if tree.event and (tree.event.status is _ERROR or own in (None, SpanStatus.UNSET)):
        return tree.event.status
    return own


def _costs(
    tree: Tree, provider_total: float | None
) -> tuple[float | None, CostBasis | None, float | None]:
    """The trace's cost, its basis, and the cost of its model calls."""
    if provider_total is None and not [span for span in tree.spans if span.cost_usd is not None]:
        return None, None, None
    priced, is_nested = tree.innermost(attrgetter("cost_usd"))
    reported = tree.root and tree.root.cost_usd
    cost: float | None = None
    basis = None
    if reported:
        cost, basis = reported, CostBasis.ROOT
    elif provider_total and not is_nested:
        cost, basis = provider_total, CostBasis.PROVIDER_TOTAL
    elif not priced and reported == 0:
        cost, basis = 0.0, CostBasis.ROOT
    elif not priced and provider_total == 0 and _is_free(tree):
        cost, basis = 0.0, CostBasis.PROVIDER_TOTAL
    model_cost = math.fsum(priced) if priced or _is_free(tree) else None
    return cost, basis, model_cost


def _is_free(tree: Tree) -> bool:
    """One call that failed at no cost says nothing about the calls without a price."""
    return {span.cost_usd for span in tree.spans if span.kind is SpanKind.MODEL} == {0}


def _tokens(tree: Tree, provider_total: int | None) -> int | None:
    if provider_total and not tree.innermost(attrgetter("tokens"))[1]:
        return max(provider_total, tree.tokens() or 0)
    return tree.tokens()
