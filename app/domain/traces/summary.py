"""What a trace's spans and scores add up to. The order of their arrival plays no part."""

import hashlib
import math
import re
import statistics
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from app.conversations import is_handoff
from app.domain.traces.actors import Actors, agent_names, may_hand_off
from app.domain.traces.failures import ending_errors
from app.domain.traces.models import CostBasis, Trace
from app.domain.traces.packing import Packed, Rejected, pack
from app.domain.traces.tree import Tree, in_order, tree_of
from app.integrations.trace_formats import Score, Span, SpanKind, SpanStatus, moment, score

_INHERITED = ("service", "session_id", "environment", "release", "revision")
_LONGEST_NAME = 500
_MOST_AGENTS = 50
# Looking a member up in its enum is slow, and these are needed for every span.
_ERROR, _TOOL = SpanStatus.ERROR, SpanKind.TOOL
_span, _size, _fingerprint = attrgetter("span"), attrgetter("size_bytes"), attrgetter("fingerprint")
_LONGEST_LABEL = 200
_MOST_LABELS = 200
# They tell no agent from another, and would double the size of a summary.
_NOISE = ("telemetry.", "llm.input_messages.", "llm.output_messages.", "llm.tools.", "logfire.")
# Identifiers, and what frameworks put in metadata by themselves.
_NOT_A_SCORE = re.compile(
    r"^(ls_|langgraph_|user_api_key_|__)|(^|[._])(id|version|release|revision|sha|commit)$|[a-z]I[dD]$"
)
_SCORE_ATTRIBUTE = re.compile(r"(^|[._])(score|reward)$")


class TraceSummary:
    """Works out a trace's row from its spans."""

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
        """Return the values of Trace's columns that follow from the spans and scores."""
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
            if span.kind is _TOOL and not _is_handoff(span, spans):
                tool_calls += 1
                tool_errors += span.status is _ERROR
        start = _first("start_ns", lead, spans)
        cost, basis, model_cost = _costs(tree, _first("trace_cost_usd", lead, spans))
        status = _status(tree)
        may_hide_failure = errors > tool_errors and status is not _ERROR
        columns = {
            "name": lead.name and lead.name[:_LONGEST_NAME],
            "digest": self._digest(scores),
            "size_bytes": sum(map(_size, self._packed)),
            "started_at": None if start is None else moment(start),
            "root_span_id": root and root.span_id,
            "complete": tree.is_whole and not running,
            "running": running,
            "span_count": len(spans),
            "status": status,
            "has_hidden_failure": may_hide_failure and self._has_ending_error(),
            "latency_ms": root and root.latency_ms,
            "cost_usd": cost,
            "cost_basis": basis,
            "model_cost_usd": model_cost,
            "tokens": _tokens(tree, _first("trace_tokens", lead, spans)),
            "error_spans": errors,
            "tool_calls": tool_calls,
            "tool_errors": tool_errors,
            "agents": list(agents)[:_MOST_AGENTS],
            "scores": _scores_of(root, tree.event, spans, scores),
            "labels": _labels_of(tree.event) | _labels_of(lead) if tree.event else _labels_of(lead),
        }
        for name in _INHERITED:
            value = _first(name, lead, spans)
            columns[name] = value and value[:_LONGEST_NAME]
        return columns

    def _has_ending_error(self) -> bool:
        root = self._tree.root
        return bool(root and ending_errors(root, Actors(self._tree, self._spans)))

    def _digest(self, scores: Sequence[Score]) -> str:
        content = hashlib.sha256(b"".join(sorted(map(_fingerprint, self._packed))))
        if scores:
            lines = sorted(repr((score.key, score.span_id, score.value)) for score in scores)
            content.update("".join(lines).encode())
        return content.hexdigest()


def unstored_traces(spans: Sequence[Span], scores: Sequence[Score]) -> list[Trace]:
    """Return the traces that storing these spans and scores would give, and store nothing."""
    traces: dict[str, dict[str, Packed]] = {}
    for span in spans:
        with suppress(Rejected):
            packed = pack(span)
            traces.setdefault(span.trace_id, {})[span.span_id] = packed
    return [
        Trace(
            trace_id=trace_id,
            **TraceSummary(own.values()).columns([it for it in scores if it.trace_id == trace_id]),
        )
        for trace_id, own in traces.items()
    ]


def _is_handoff(span: Span, spans: list[Span]) -> bool:
    return may_hand_off(span) and is_handoff(span.tool or "", agent_names(spans))


def _first(name: str, lead: Span, spans: list[Span]) -> Any:
    if (value := getattr(lead, name)) is None:
        for span in spans:
            if (value := getattr(span, name)) is not None:
                break
    return value


def _status(tree: Tree) -> SpanStatus | None:
    """Return the root's status, unless the run's event reports an error or the root has none."""
    own = tree.root.status if tree.root else None
    if tree.event and (tree.event.status is _ERROR or own in (None, SpanStatus.UNSET)):
        return tree.event.status
    return own


def _costs(
    tree: Tree, provider_total: float | None
) -> tuple[float | None, CostBasis | None, float | None]:
    """Return the trace's cost, its basis, and the cost of its model calls."""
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
    """Return whether every model call reports a cost of zero."""
    return {span.cost_usd for span in tree.spans if span.kind is SpanKind.MODEL} == {0}


def _tokens(tree: Tree, provider_total: int | None) -> int | None:
    if provider_total and not tree.innermost(attrgetter("tokens"))[1]:
        return max(provider_total, tree.tokens() or 0)
    return tree.tokens()


def _labels_of(span: Span) -> dict[str, str]:
    """Return the short attributes of a span, which are what selectors can see."""
    labels: dict[str, str] = {}
    _collect(labels, "metadata.", span.metadata)
    _collect(labels, "", span.attributes)
    _collect(labels, "", span.resource)
    return labels


def _collect(labels: dict[str, str], prefix: str, values: dict[str, Any]) -> None:
    for key in sorted(values):
        name, value = prefix + key, values[key]
        if len(labels) >= _MOST_LABELS or len(name) > _LONGEST_LABEL or name.startswith(_NOISE):
            continue
        if isinstance(value, str):
            if 0 < len(value) <= _LONGEST_LABEL:
                labels.setdefault(name, value)
        elif isinstance(value, int | float):
            labels.setdefault(name, str(value).lower())
        elif isinstance(value, dict):
            _collect(labels, f"{name}.", value)


def _scores_of(
    root: Span | None, event: Span | None, spans: Sequence[Span], apart: Sequence[Score]
) -> dict[str, float]:
    """Return, for each key, the mean of the scores that are most directly about the whole trace."""
    ranked: dict[str, dict[int, list[float]]] = {}
    for rank, key, value in _ranked(root, event, spans, apart):
        ranked.setdefault(key, {}).setdefault(rank, []).append(value)
    return {key: _mean(by_rank[min(by_rank)]) for key, by_rank in ranked.items()}


def _mean(values: list[float]) -> float:
    """Return the exact mean, which is finite also where a sum of floats would not be."""
    return values[0] if len(values) == 1 else statistics.mean(values)


def _ranked(
    root: Span | None, event: Span | None, spans: Sequence[Span], apart: Sequence[Score]
) -> Iterator[tuple[int, str, float]]:
    for given in apart:
        is_of_root = root is not None and given.span_id == root.span_id
        yield 0 if given.span_id is None else 1 if is_of_root else 5, given.key, given.value
    for span in spans:
        for key, value in span.scores.items():
            yield 2 if span is event else 3 if span is root else 6, key, value
    if root:
        for key, written in root.metadata.items():
            if (number := score(written)) is not None and not _NOT_A_SCORE.search(key):
                yield 4, key, number
        for key, written in root.attributes.items():
            is_named = key.endswith(("score", "reward")) and _SCORE_ATTRIBUTE.search(key)
            if is_named and (number := score(written)) is not None:
                yield 4, key.removeprefix("ratchet.score."), number
