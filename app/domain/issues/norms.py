"""What counts as slow, wasteful or low, judged by an agent's other runs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from app.domain.traces import Trace

LATENCY, TOKENS, SCORE = "latency_outlier", "token_outlier", "low_score"

# By an issue's kind and signature.
Thresholds = Mapping[tuple[str, str], float]

_FEWEST_PEERS = 10
_LEAST_RATIO = 3
# Iglewicz and Hoaglin's modified z-score of 3.5, in median absolute deviations.
_DEVIATIONS = 3.5 / 0.6745
# Three times next to nothing is still nothing.
_LEAST_EXCESS = {LATENCY: 100, TOKENS: 100}
_LOW_ON_UNIT_SCALE = 0.5
# A root's numeric metadata are scores too. Many are counts, so they need a telling name.
_RATES_QUALITY = re.compile(
    r"(?i)score|quality|rating|reward|stars|feedback|thumbs|accura|correct|helpful|relevan"
    r"|faithful|grounded|satisf|success"
)
_LOW_IS_NO_FAULT = re.compile(
    r"(?i)toxic|hallucin|harm(?!less)|bias|risk|error|fail|loss|perplex|distance|latency|duration|cost"
    r"|token|refus|frustrat|inject|violat|pii|incorrect|irrelevan"
)


def operation_of(trace: Trace) -> str:
    """Runs are compared with those of the same root name, less any id in it."""
    return re.sub(r"[\w-]*\d[\w-]*", "#", trace.name or "", flags=re.ASCII)


def thresholds_of(traces: Sequence[Trace], low_scores: Mapping[str, float | None]) -> Thresholds:
    """`low_scores` holds the user's own thresholds. None there means that no score is low."""
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for trace in traces:
        for kind, value in ((LATENCY, trace.latency_ms), (TOKENS, trace.tokens)):
            if value is not None and trace.root_span_id:
                figures[kind, operation_of(trace)].append(value)
        for key, value in trace.scores.items():
            is_metadata = f"metadata.{key}" in trace.labels
            if key in low_scores or not is_metadata or _RATES_QUALITY.search(key):
                figures[SCORE, key].append(value)
    thresholds = {}
    for (kind, name), values in figures.items():
        if kind == SCORE:
            threshold = low_scores.get(name, _score_floor(name, values))
        else:
            threshold = _ceiling(values, _LEAST_EXCESS[kind])
        if threshold is not None:
            thresholds[kind, name] = threshold
    return thresholds


def _ceiling(values: list[float], least_excess: float) -> float | None:
    if len(values) < _FEWEST_PEERS:
        return None
    usual = median(values)
    spread = median(abs(value - usual) for value in values)
    return max(usual * _LEAST_RATIO, usual + spread * _DEVIATIONS, usual + least_excess)


def _score_floor(key: str, values: list[float]) -> float | None:
    if _LOW_IS_NO_FAULT.search(key):
        return None
    if all(0 <= value <= 1 for value in values):
        return _LOW_ON_UNIT_SCALE
    if all(-1 <= value <= 1 for value in values):
        return 0
    return median(values) - abs(median(values)) / 2
