"""`Span` and `Score`, into which every source of traces is read. None always means unknown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, Self

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class SpanStatus(StrEnum):
    """Whether a span succeeded, as its source reports."""

    OK = "ok"
    ERROR = "error"
    UNSET = "unset"


class SpanKind(StrEnum):
    """The kind of work that a span records."""

    AGENT = "agent"
    CHAIN = "chain"
    MODEL = "model"
    TOOL = "tool"
    HANDOFF = "handoff"
    RETRIEVER = "retriever"
    EMBEDDING = "embedding"
    GUARDRAIL = "guardrail"
    EVALUATOR = "evaluator"


@dataclass(slots=True)
class SpanEvent:
    """Something that happened during a span, such as an exception."""

    # Text, unless a source wrote another JSON value.
    name: Any = None
    time_ns: int | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def all_from_json(cls, events: Iterable[Mapping[str, Any]]) -> list[Self]:
        """Return the events that `Span.events_json` gave."""
        return [cls(it.get("name"), it.get("time_ns"), it.get("attributes") or {}) for it in events]


@dataclass(slots=True)
class Span:
    """One step of a trace, with its figures as the source reports them.

    A reader adds nothing up: the summary sees which figures are roll-ups from the tree. A span
    that is stored again is merged with what is known. The finished, then the higher `version`,
    then the earlier stored wins each field, and the other fills what that leaves unknown. So a
    patch record is a Span with its ids, what it changes, and a higher version.
    """

    # Any text of up to 200 characters, compared exactly.
    trace_id: str
    span_id: str
    parent_id: str | None = None
    name: str | None = None
    # The source calls it the root, whatever its parent. Without such a span, the only parentless
    # one is the root. A trace with several, and none marked, has no root.
    is_root: bool = False
    # Unix nanoseconds: see `nanoseconds`.
    start_ns: int | None = None
    end_ns: int | None = None
    # For a source that tells how long it took, but not when.
    duration_ns: int | None = None
    # Without an end or a duration a span is still running, unless this is set.
    finished: bool = False
    # Grows with each change to the source's row: an update time, a transaction id. Below 2**63.
    version: int = 0

    status: SpanStatus = SpanStatus.UNSET
    error: str | None = None
    kind: SpanKind | None = None
    # Scoring work. It and what lies below it count toward none of the agent's figures.
    is_scorer: bool = False
    agent: str | None = None
    model: str | None = None
    tool: str | None = None
    # Any other JSON value is stored, and read back, as its JSON text.
    input: Any = None
    output: Any = None
    finish_reason: str | None = None

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    cost_usd: float | None = None
    # What a provider says of the whole trace, on any one of its spans. A figure that it gives for
    # the root itself, even a roll-up, goes in the fields above.
    trace_cost_usd: float | None = None
    trace_tokens: int | None = None

    service: str | None = None
    session_id: str | None = None
    environment: str | None = None
    release: str | None = None
    revision: str | None = None

    # Scores written on the span itself. Text, booleans and NaN are dropped.
    scores: dict[str, float] = field(default_factory=dict)
    # The application's own keys, decoded. The root's numbers are scores too.
    metadata: dict[str, Any] = field(default_factory=dict)
    # Whatever else the source holds, as JSON values. Selectors see the root's.
    attributes: dict[str, Any] = field(default_factory=dict)
    resource: dict[str, Any] = field(default_factory=dict)
    events: list[SpanEvent] = field(default_factory=list)
    # Set on storing, when a value was cut to the limit.
    truncated: bool = False

    @property
    def events_json(self) -> list[dict[str, Any]]:
        """The events as they are stored and served."""
        return [
            {"name": it.name, "time_ns": it.time_ns, "attributes": it.attributes}
            for it in self.events
        ]

    @property
    def running(self) -> bool:
        """Whether the span has not ended yet."""
        return self.end_ns is None and self.duration_ns is None and not self.finished

    @property
    def started_at(self) -> datetime | None:
        """When the span started."""
        return None if self.start_ns is None else moment(self.start_ns)

    @property
    def latency_ms(self) -> float | None:
        """How long the span took. None if it ends before it starts."""
        elapsed = self.duration_ns
        if self.start_ns is not None and self.end_ns is not None:
            elapsed = self.end_ns - self.start_ns
        return None if elapsed is None or elapsed < 0 else elapsed / 1e6

    @property
    def tokens(self) -> int | None:
        """The reported total of tokens, or else the sum of input and output."""
        if self.total_tokens or (self.input_tokens is None and self.output_tokens is None):
            return self.total_tokens
        return (self.input_tokens or 0) + (self.output_tokens or 0)


@dataclass(frozen=True, slots=True)
class Score:
    """A score that comes apart from its span, before or after its trace.

    It replaces one of the same trace, key, span and source, unless its version is lower.
    """

    trace_id: str
    key: str
    # Anything but a finite number is rejected on storing, with that reason.
    value: Any
    # None for the whole trace.
    span_id: str | None = None
    # Tells apart several scores under one key, such as a provider's row ids. They are averaged.
    source_id: str | None = None
    version: int = 0


@dataclass(slots=True)
class SpanLog:
    """An event of a span that comes apart from it, as a log record, before or after the span."""

    trace_id: str
    span_id: str
    event: SpanEvent


def nanoseconds(time: datetime) -> int:
    """Return a time with a zone as Unix nanoseconds. Unlike timestamp(), it is exact."""
    return (time - _EPOCH) // timedelta(microseconds=1) * 1000


def moment(unix_ns: int) -> datetime:
    """Return Unix nanoseconds as a time in UTC."""
    return _EPOCH + timedelta(microseconds=unix_ns // 1000)
