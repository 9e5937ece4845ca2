"""Makes a span fit to store: checks it, repairs what can be repaired, and fingerprints it."""

import hashlib
import math
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import orjson

from app.core.nesting import DEEPEST, check_depth
from app.core.text import as_text, storable
from app.integrations.trace_formats.attributes import LARGEST_AMOUNT, amount, count, score
from app.integrations.trace_formats.span import Span

LONGEST_ID = 200
LARGEST_VALUE = 2**20
# What Postgres adds to a row: its header and its index entry.
ROW_OVERHEAD = 64

# All that a summary needs, and all that is small.
OUTLINE = (
    *("span_id", "parent_id", "name", "is_root", "start_ns", "end_ns", "duration_ns", "finished"),
    *("status", "kind", "is_scorer", "agent", "model", "tool", "finish_reason"),
    *("input_tokens", "output_tokens", "total_tokens", "trace_tokens", "cost_usd"),
    *("trace_cost_usd", "service", "session_id", "environment", "release", "revision", "truncated"),
)
TEXTS = ("error", "input", "output")
DETAILS = ("metadata", "attributes", "resource", "events")
_LABELS = (
    *("name", "agent", "model", "tool", "finish_reason"),
    *("service", "session_id", "environment", "release", "revision"),
)
_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "trace_tokens")
_COSTS = ("cost_usd", "trace_cost_usd")
plain_values = attrgetter(*OUTLINE, *TEXTS)
_labels = attrgetter(*_LABELS, *TEXTS)
_counts = attrgetter(*_COUNTS)
_costs = attrgetter(*_COSTS)
_NUL = b"\\u0000"
_SORTED = orjson.OPT_SORT_KEYS
_TEXT_OR_NONE = {str, type(None)}


class Rejected(Exception):
    """Its text is the reason, the same for all that share it, so that they can be counted."""


@dataclass(slots=True)
class Packed:
    span: Span
    fingerprint: bytes
    size_bytes: int
    # As JSON, for a span that is yet to be written.
    details: bytes | None = None
    # False where only its outline was read.
    is_whole: bool = True


def pack(span: Span) -> Packed:
    """Raises Rejected. The span that was given is not changed."""
    _check(span)
    try:
        if _is_plain(span):
            content, split = _encode(span)
            if len(content) <= LARGEST_VALUE and _NUL not in content:
                return _packed(span, content, split)
    except orjson.JSONEncodeError:
        pass
    span = _repaired(span)
    return _packed(span, *_encode(span))


def checked_id(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value:
        raise Rejected(f"it has no {what}")
    if len(value) > LONGEST_ID:
        raise Rejected(f"its {what} is longer than {LONGEST_ID} characters")
    return value


def _check(span: Span) -> None:
    checked_id(span.trace_id, "trace id")
    checked_id(span.span_id, "span id")
    if span.parent_id:
        checked_id(span.parent_id, "parent id")
    for time in (span.start_ns, span.end_ns, span.duration_ns):
        if time is not None and not (type(time) is int and 0 <= time < 2**63):
            raise Rejected("its time is not between the years 1970 and 2262")
    if not 0 <= span.version < 2**63:
        raise Rejected("its version is out of range")


def _is_plain(span: Span) -> bool:
    if span.parent_id == "" or not _TEXT_OR_NONE.issuperset(map(type, _labels(span))):
        return False
    for value in _counts(span):
        if value is not None and not (type(value) is int and 0 <= value < LARGEST_AMOUNT):
            return False
    for value in _costs(span):
        if value is not None and not (type(value) is float and 0 <= value < LARGEST_AMOUNT):
            return False
    scores = span.scores
    return not scores or all(type(it) is float and math.isfinite(it) for it in scores.values())


def _encode(span: Span) -> tuple[bytes, int]:
    """All of it as JSON, and where the details begin."""
    details: dict[str, Any] = {"attributes": span.attributes, "resource": span.resource}
    if span.metadata or span.events:
        details.update(metadata=span.metadata, events=span.events)
    plain = orjson.dumps((span.trace_id, plain_values(span), span.scores), None, _SORTED)
    return plain + orjson.dumps(details, None, _SORTED), len(plain)


def _packed(span: Span, content: bytes, split: int) -> Packed:
    fingerprint = hashlib.sha256(content).digest()[:16]
    return Packed(span, fingerprint, len(content) + ROW_OVERHEAD, content[split:])


def _repaired(original: Span) -> Span:
    span = replace(original, parent_id=original.parent_id or None)
    try:
        for name in (*TEXTS, *DETAILS):
            # An attribute's value lies two levels down in a list of events.
            check_depth(getattr(span, name), DEEPEST + 3)
    except RecursionError:
        raise Rejected(f"it holds a value that is nested over {DEEPEST} deep") from None
    for name in ("trace_id", "span_id", "parent_id", *_LABELS, *TEXTS):
        if (value := getattr(span, name)) is not None:
            text = value if isinstance(value, str) else as_text(_fit(span, value))
            setattr(span, name, _fit(span, text))
    for name in DETAILS:
        setattr(span, name, _fit(span, getattr(span, name)))
    for name in (*_COUNTS, *_COSTS):
        setattr(span, name, (count if name in _COUNTS else amount)(getattr(span, name)))
    numbers = {key: score(value) for key, value in span.scores.items()}
    span.scores = _fit(span, {key: value for key, value in numbers.items() if value is not None})
    return span


def _fit(span: Span, value: Any) -> Any:
    if isinstance(value, dict):
        return {_fit(span, str(key)): _fit(span, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_fit(span, item) for item in value]
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    text: str = storable(str(value))
    if len(text) * 4 > LARGEST_VALUE and len(encoded := text.encode()) > LARGEST_VALUE:
        span.truncated = True
        return encoded[:LARGEST_VALUE].decode(errors="ignore")
    return text
