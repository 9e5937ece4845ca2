"""Makes a span fit to store: checks, repairs and fingerprints it, and merges its versions."""

import hashlib
import math
import re
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from operator import attrgetter
from types import NoneType
from typing import Any

import orjson

from app.core.nesting import DEEPEST, check_depth
from app.core.text import as_text, storable
from app.core.unknowns import without_none
from app.integrations.trace_formats import (
    LARGEST_AMOUNT,
    Span,
    SpanEvent,
    SpanStatus,
    amount,
    count,
    score,
)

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
DETAILS = ("metadata", "attributes", "resource")
_LABELS = (
    *("name", "agent", "model", "tool", "finish_reason"),
    *("service", "session_id", "environment", "release", "revision"),
)
_TIMES = ("start_ns", "end_ns", "duration_ns")
_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "trace_tokens")
_COSTS = ("cost_usd", "trace_cost_usd")
_values_of = attrgetter(*OUTLINE, *TEXTS)
_TYPES = {
    **dict.fromkeys(("span_id", "parent_id", *_LABELS, *TEXTS), str),
    **dict.fromkeys((*_TIMES, *_COUNTS), int),
    **dict.fromkeys(_COSTS, float),
}
_NUL = re.compile(rb"\\u0000")
_SORTED = orjson.OPT_SORT_KEYS


class Rejected(Exception):
    """A span or score that cannot be stored. Rejections are counted by their text."""


@dataclass(slots=True)
class Packed:
    """A span with its fingerprint and size, ready to be written or compared."""

    span: Span
    fingerprint: bytes
    size_bytes: int
    # For a span yet to be written: its OUTLINE and TEXTS, and its DETAILS and events as JSON.
    values: tuple[Any, ...] = ()
    details: bytes | None = None
    # False where only its outline was read.
    is_whole: bool = True


def pack(span: Span) -> Packed:
    """Return a span ready to store, without changing the given one. Raises Rejected."""
    values = _values_of(span)
    try:
        if _is_usual(span, values):
            packed, content = _packed(span, values)
            if len(content) <= LARGEST_VALUE and not _NUL.search(content):
                return packed
    except orjson.JSONEncodeError:
        pass
    _check(span)
    span = _repaired(span)
    return _packed(span, _values_of(span))[0]


def checked_id(value: Any, what: str) -> str:
    """Return the value if it can serve as an id, or else raise Rejected."""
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


def _is_usual(span: Span, values: tuple[Any, ...]) -> bool:
    """Return whether a span needs no checks or repairs, but for its texts' length and NULs."""
    trace_id, parent_id = span.trace_id, span.parent_id
    limits = _limits(*map(type, values))
    if limits is None or type(trace_id) is not str or not 0 <= span.version < 2**63:
        return False
    for position, limit in limits:
        if not 0 <= values[position] < limit:
            return False
    scores = span.scores
    return (
        0 < len(trace_id) <= LONGEST_ID
        and 0 < len(span.span_id) <= LONGEST_ID
        and (parent_id is None or 0 < len(parent_id) <= LONGEST_ID)
        and (not scores or all(type(it) is float and math.isfinite(it) for it in scores.values()))
    )


@lru_cache(maxsize=1024)
def _limits(*types: type) -> list[tuple[int, int]] | None:
    """Return the position and limit of each number among such values, or None for a wrong type.

    It is cached, since spans seldom differ in which values they have.
    """
    limits = []
    for position, (name, given) in enumerate(zip((*OUTLINE, *TEXTS), types, strict=True)):
        if name in _TYPES and (given is not NoneType or name == "span_id"):
            if given is not _TYPES[name]:
                return None
            if given is not str:
                limits.append((position, 2**63 if name in _TIMES else LARGEST_AMOUNT))
    return limits


def _packed(span: Span, values: tuple[Any, ...]) -> tuple[Packed, bytes]:
    """Return the packed span, and its whole content as JSON."""
    rest: dict[str, Any] = {"attributes": span.attributes, "resource": span.resource}
    if span.metadata or span.events:
        rest.update(metadata=span.metadata, events=span.events_json)
    plain = orjson.dumps((span.trace_id, values, span.scores), None, _SORTED)
    content = plain + orjson.dumps(rest, None, _SORTED)
    fingerprint = hashlib.sha256(content).digest()[:16]
    size_bytes = len(content) + ROW_OVERHEAD
    return Packed(span, fingerprint, size_bytes, values, content[len(plain) :]), content


def _repaired(original: Span) -> Span:
    span = replace(original, parent_id=original.parent_id or None)
    try:
        for name in (*TEXTS, *DETAILS, "events_json"):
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
    span.events = SpanEvent.all_from_json(_fit(span, span.events_json))
    for name in (*_COUNTS, *_COSTS):
        setattr(span, name, (count if name in _COUNTS else amount)(getattr(span, name)))
    numbers = {key: score(value) for key, value in span.scores.items()}
    span.scores = _fit(span, without_none(numbers))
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


def merged(known: Packed, arrived: Packed) -> Packed:
    """Merge two versions of a span, by the rule in Span.

    Merging either in again changes nothing.
    """
    loser, winner = known.span, arrived.span
    if _rank(winner) <= _rank(loser):
        loser, winner = winner, loser
    span = replace(winner, version=max(winner.version, loser.version))
    for field in fields(Span):
        value, other = getattr(span, field.name), getattr(loser, field.name)
        if isinstance(value, dict):
            setattr(span, field.name, other | value)
        elif value is None or value is False or value is SpanStatus.UNSET or value == []:
            setattr(span, field.name, other)
    if winner.status is SpanStatus.OK:
        span.error = winner.error
    return pack(span)


def _rank(span: Span) -> tuple[bool, int]:
    return not span.running, span.version
