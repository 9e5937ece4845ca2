"""Reads one side of a comparison from Postgres, in one pass and as one block of bytes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Label, LargeBinary, Select, func, literal
from sqlalchemy.orm import Session

from app.core.text import digest
from app.domain.production.definitions import Definition
from app.domain.production.metrics import Metric, Value
from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.production.values import select_values
from app.domain.traces.models import Trace
from app.integrations.revisions import Revisions
from app.integrations.trace_formats.span import SpanStatus
from app.stats.samples import Sample

_PAIR = np.dtype([("value", ">f8"), ("session", ">i8")])


@dataclass(frozen=True)
class Reading:
    sample: Sample
    traces: int
    known: int
    # Roots whose status is unset, where that makes their value unknown.
    unset: int
    # The traces of each revision, the commonest first. None is for those that name none.
    revisions: dict[str | None, int]
    # It changes when one of these traces does, or when one comes or goes.
    digest: str


def read(
    session: Session,
    traffic: Traffic,
    definition: Definition,
    period: Period,
    revisions: Revisions,
    cohort: str | None,
) -> Reading:
    """With a cohort, only the traces of that revision."""
    rows = session.execute(_by_revision(traffic, definition, period)).all()
    if cohort is not None:
        rows = [row for row in rows if row.revision and revisions.match(row.revision, cohort)]
    rows = sorted(rows, key=lambda row: (-row.traces, row.revision or ""))
    pairs = np.frombuffer(b"".join(row.pairs or b"" for row in rows), _PAIR)
    values = pairs["value"].astype(np.float64)
    marks = [[int(row.key_sum), row.changed_at.timestamp()] for row in rows]
    return Reading(
        Sample(values, pairs["session"].astype(np.int64)),
        traces=sum(row.traces for row in rows),
        known=len(values),
        unset=sum(row.unset for row in rows),
        revisions={row.revision: row.traces for row in rows},
        digest=digest([marks, len(values), int(np.count_nonzero(values))]),
    )


def _by_revision(
    traffic: Traffic, definition: Definition, period: Period
) -> Select[*tuple[Any, ...]]:
    revision: Label[str] = traffic.revision.label("revision")
    cluster = func.coalesce(func.hashtextextended(Trace.session_id, 0), 0)
    hides_unset = definition.metric is Metric.FAILURE_RATE and not definition.unset_is_ok
    unset = func.count().filter(Trace.status == SpanStatus.UNSET) if hides_unset else literal(0)

    def columns(value: Value) -> list[Any]:
        # A point is the cheapest way to send two numbers, and 53 bits of a hash are enough.
        # It is NULL for an unknown value, which string_agg leaves out.
        pair = func.point_send(func.point(value, cluster))
        return [
            revision,
            func.count().label("traces"),
            unset.label("unset"),
            func.string_agg(pair, b"", type_=LargeBinary).label("pairs"),
            func.sum(Trace.key).label("key_sum"),
            func.max(Trace.changed_at).label("changed_at"),
        ]

    return select_values(traffic, definition, period, columns).group_by(revision)
