"""Reads one side of a comparison from Postgres, in one pass and as a block of bytes an hour."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import Label, LargeBinary, func, literal
from sqlalchemy.orm import Session

from app.core.text import digest
from app.domain.production.definitions import MeasurementDefinition
from app.domain.production.metrics import Metric, Value
from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.production.values import select_values
from app.domain.traces import Trace
from app.integrations.trace_formats import SpanStatus
from app.stats import Sample

HOUR = timedelta(hours=1)
_PAIR = np.dtype([("value", ">f8"), ("session", ">i8")])


@dataclass(frozen=True)
class TraceBlock:
    """The traces of one revision in one hour."""

    revision: str | None
    hour: int
    first: datetime
    last: datetime
    traces: int
    unset: int
    # The value and the session of each trace whose value is known.
    pairs: bytes
    key_sum: int
    changed_at: datetime


@dataclass(frozen=True)
class WindowSample:
    sample: Sample
    traces: int
    known: int
    # Roots whose status is unset, where that makes their value unknown.
    unset: int
    # The traces of each revision, the commonest first. None is for those that name none.
    revisions: dict[str | None, int]
    # It changes when one of these traces does, or when one comes or goes.
    digest: str


def read_blocks(
    session: Session,
    traffic: Traffic,
    definition: MeasurementDefinition,
    period: Period,
    origin: datetime,
    one_in: int = 1,
) -> list[TraceBlock]:
    """Hours are counted from `origin`. With `one_in`, only a fixed sample of the traces is read."""
    revision: Label[str] = traffic.revision.label("revision")
    hour: Label[datetime] = func.date_bin(HOUR, Trace.dated_at, origin).label("hour")
    cluster = func.coalesce(func.hashtextextended(Trace.session_id, 0), 0)
    hides_unset = definition.metric is Metric.FAILURE_RATE and not definition.unset_is_ok
    unset = func.count().filter(Trace.status == SpanStatus.UNSET) if hides_unset else literal(0)

    def columns(value: Value) -> list[Any]:
        # A point is the cheapest way to send two numbers, and 53 bits of a hash are enough.
        # It is NULL for an unknown value, which string_agg leaves out.
        pair = func.point_send(func.point(value, cluster))
        times = func.min(Trace.dated_at), func.max(Trace.dated_at)
        pairs = func.string_agg(pair, b"", type_=LargeBinary)
        marks = func.sum(Trace.key), func.max(Trace.changed_at)
        return [revision, hour, *times, func.count(), unset, pairs, *marks]

    query = select_values(traffic, definition, period, columns).group_by(revision, hour)
    if one_in > 1:
        query = query.where(func.hashint8(Trace.key) % one_in == 0)
    return [
        TraceBlock(
            name, (at - origin) // HOUR, first, last, n, hidden, pairs or b"", int(keys), seen
        )
        for name, at, first, last, n, hidden, pairs, keys, seen in session.execute(query)
    ]


def sample_of(blocks: Sequence[TraceBlock]) -> Sample:
    """The known values of those blocks, each with its session and hour."""
    blocks = sorted(blocks, key=lambda block: block.hour)
    pairs = np.frombuffer(b"".join(block.pairs for block in blocks), _PAIR)
    sizes = np.array([len(block.pairs) // _PAIR.itemsize for block in blocks], dtype=np.int64)
    hours = np.repeat([block.hour for block in blocks], sizes)
    return Sample(pairs["value"].astype(np.float64), pairs["session"].astype(np.int64), hours)


def reading_of(blocks: Sequence[TraceBlock]) -> WindowSample:
    """Those blocks as one side of a comparison."""
    sample, counts = sample_of(blocks), Counter[str | None]()
    for block in blocks:
        counts[block.revision] += block.traces
    changed_at = max((block.changed_at.timestamp() for block in blocks), default=None)
    marks = [sum(block.key_sum for block in blocks), changed_at]
    return WindowSample(
        sample,
        traces=counts.total(),
        known=sample.n,
        unset=sum(block.unset for block in blocks),
        revisions=dict(sorted(counts.items(), key=lambda each: (-each[1], each[0] or ""))),
        digest=digest([marks, sample.n, int(np.count_nonzero(sample.rows))]),
    )
