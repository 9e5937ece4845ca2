"""Queries on a definition's values, and the figures that describe a period without judging it."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Double, Numeric, Select, cast, false, func, select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.issues import recurrences
from app.domain.production.definitions import MeasurementDefinition
from app.domain.production.metrics import GAUGES, Metric, Sources, Value
from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.traces import Trace

# Those that need no definition.
_DESCRIBED = [each for each in Metric if each not in (Metric.QUALITY, Metric.ISSUE_RECURRENCE)]


def select_values(
    traffic: Traffic,
    definition: MeasurementDefinition,
    period: Period,
    columns: Callable[[Value], Sequence[Any]],
) -> Select[*tuple[Any, ...]]:
    """`columns` gets the metric's value for a trace, which is NULL where that is unknown."""
    reviews = None
    if definition.issue_id:
        allow_brain = definition.allow_brain_reviews
        reviews = recurrences(UUID(definition.issue_id), allow_brain=allow_brain).subquery()
    recurs = false() if reviews is None else reviews.c.recurs
    value = definition.gauge.value(Sources(definition.score_key, definition.unset_is_ok, recurs))
    query = select(*columns(cast(value, Double))).select_from(Trace)
    if reviews is not None:
        query = query.outerjoin(reviews, reviews.c.trace_key == Trace.key)
    if definition.gauge.applies is not None:
        query = query.where(definition.gauge.applies)
    return query.where(*traffic.during(period))


def mean(value: Value) -> Value:
    # As a float, the average of very large values is an error.
    return cast(func.avg(cast(value, Numeric)), Double)


def p95(value: Value) -> Value:
    return func.percentile_cont(0.95).within_group(value)


def summary_of(session: Session, traffic: Traffic, period: Period) -> Json:
    """As in SummarySchema."""
    values = [GAUGES[each].value(Sources(None, False, false())) for each in _DESCRIBED]
    query = select(
        func.count(), p95(Trace.latency_ms), *map(mean, values), *map(func.count, values)
    )
    traces, slow, *figures = session.execute(query.where(*traffic.during(period))).one()
    means, counts = figures[: len(values)], figures[len(values) :]
    metrics = {
        metric.value: {"mean": average, "n": known}
        for metric, average, known in zip(_DESCRIBED, means, counts, strict=True)
    }
    metrics[Metric.LATENCY]["p95"] = slow
    return {"traces": traces, "metrics": metrics}
