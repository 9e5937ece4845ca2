"""Which numbers are a trace's scores."""

import re
import statistics
from collections.abc import Iterator, Sequence

from app.integrations.trace_formats import Score, Span, score

# Identifiers, and what frameworks put in metadata by themselves.
_NOT_A_SCORE = re.compile(
    r"^(ls_|langgraph_|__)|(^|[._])(id|version|release|revision|sha|commit)$|[a-z]I[dD]$"
)
_SCORE_ATTRIBUTE = re.compile(r"(^|[._])(score|reward)$")


def scores_of(
    root: Span | None, event: Span | None, spans: Sequence[Span], apart: Sequence[Score]
) -> dict[str, float]:
    """Under each key, the mean of those that speak most directly of the whole trace."""
    ranked: dict[str, dict[int, list[float]]] = {}
    for rank, key, value in _ranked(root, event, spans, apart):
        ranked.setdefault(key, {}).setdefault(rank, []).append(value)
    return {key: _mean(by_rank[min(by_rank)]) for key, by_rank in ranked.items()}


def _mean(values: list[float]) -> float:
    """Exact, and finite where a sum of floats would not be."""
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
