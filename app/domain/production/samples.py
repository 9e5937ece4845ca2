"""Reads the values for a comparison from Postgres: each side, and the history around them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Any

import numpy as np
from sqlalchemy import Label, LargeBinary, func, literal
from sqlalchemy.orm import Session

from app.core.text import digest
from app.domain.production.metrics import MeasurementDefinition, Metric, Value
from app.domain.production.periods import LEEWAY, Period
from app.domain.production.traffic import Traffic, select_values
from app.domain.traces import FAILED, Trace
from app.integrations.git import RevisionResolver
from app.integrations.trace_formats import SpanStatus
from app.stats import History, Sample

HOUR = timedelta(hours=1)
_PAIR = np.dtype([("value", ">f8"), ("session", ">i8")])
# With the reference itself.
HISTORY = timedelta(weeks=4)
# Of the windows that have closed since.
LATER = timedelta(weeks=3)
_MOST_READ = 1_000_000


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
    """The values of one side of a comparison, with counts of its traces."""

    values: Sample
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
    """Read a period's values in one query, as a block of bytes for each revision and hour.

    Hours are counted from `origin`. With `one_in`, only a fixed sample of the traces is read.
    """
    revision: Label[str] = traffic.revision.label("revision")
    hour: Label[datetime] = func.date_bin(HOUR, Trace.dated_at, origin).label("hour")
    cluster = func.coalesce(func.hashtextextended(Trace.session_id, 0), 0)
    hides_unset = definition.metric is Metric.FAILURE_RATE and not definition.unset_is_ok
    unset = (
        func.count().filter(Trace.status == SpanStatus.UNSET, ~FAILED)
        if hides_unset
        else literal(0)
    )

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
    """Return the known values of the blocks, each with its session and hour."""
    blocks = sorted(blocks, key=lambda block: block.hour)
    pairs = np.frombuffer(b"".join(block.pairs for block in blocks), _PAIR)
    sizes = np.array([len(block.pairs) // _PAIR.itemsize for block in blocks], dtype=np.int64)
    hours = np.repeat([block.hour for block in blocks], sizes)
    return Sample(pairs["value"].astype(np.float64), pairs["session"].astype(np.int64), hours)


def window_sample_of(blocks: Sequence[TraceBlock]) -> WindowSample:
    """Return the blocks as one side of a comparison."""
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


@dataclass(frozen=True)
class Switchover:
    """A deployment's revision, its recorded time, and the end of its declared rollout."""

    revision: str
    recorded_at: datetime
    settled_at: datetime


def without_switchovers(
    blocks: list[TraceBlock],
    switchovers: Sequence[Switchover],
    revisions: RevisionResolver,
    ran_before: Collection[str | None] | None = None,
) -> list[TraceBlock]:
    """Leave out a revision that a side has only just before its deployment, or just after its end.

    With `ran_before`, only those revisions can be the old one. Any other stays in, since it shows
    that the wrong revision was recorded.
    """
    names = {block.revision for block in blocks}

    def is_part_of(block: TraceBlock, name: str, each: Switchover) -> bool:
        if each.recorded_at - LEEWAY <= block.first and block.last < each.recorded_at:
            return len(names) > 1 and revisions.match(name, each.revision)
        is_late = each.recorded_at <= block.first and block.last < each.settled_at + LEEWAY
        if not is_late or revisions.match(name, each.revision):
            return False
        return ran_before is None or any(it and revisions.match(it, name) for it in ran_before)

    # Block by block, since the revision that a rollback returns to is at both ends of a side.
    left_out = {
        name
        for name in filter(None, names)
        if all(
            any(is_part_of(block, name, each) for each in switchovers)
            for block in blocks
            if block.revision == name
        )
    }
    return [block for block in blocks if block.revision not in left_out]


def history_around(
    session: Session,
    traffic: Traffic,
    definition: MeasurementDefinition,
    revisions: RevisionResolver,
    period: Period,
    reference: WindowSample,
    unchanged_since: datetime | None,
    window_start: datetime,
) -> History:
    """Read the traces before and after a reference, which show a metric's rhythm and drift.

    Earlier traces count as unchanged if they have the reference's revision and are no older than
    `unchanged_since`.
    """
    if not reference.known:
        return History()
    a_day = reference.known / max(period.length / timedelta(days=1), 1)

    def read(during: Period) -> list[TraceBlock]:
        if not during.length:
            return []
        one_in = ceil(a_day * (during.length / timedelta(days=1)) / _MOST_READ)
        return read_blocks(session, traffic, definition, during, period.until, one_in)

    earlier = read(Period(period.until - HISTORY, period.since))
    later = read(Period(max(period.until + definition.settle, window_start - LATER), window_start))
    own = next(iter(reference.revisions))
    names = {block.revision for block in earlier}
    same = {name for name in names if name == own or (name and own and revisions.match(name, own))}

    def is_unchanged(block: TraceBlock) -> bool:
        return block.revision in same and block.first >= (unchanged_since or block.first)

    unchanged = [block for block in earlier if is_unchanged(block)]
    older = [block for block in earlier if not is_unchanged(block)]
    return History(sample_of(unchanged), sample_of(older), sample_of(later))
