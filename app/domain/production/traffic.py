"""The traces that a monitor or a comparison is about, and queries on their values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Double,
    Numeric,
    Select,
    SQLColumnExpression,
    cast,
    false,
    func,
    or_,
    select,
)
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.agents import Agent
from app.domain.issues import recurrences
from app.domain.production.findings import LatencySummary, MetricSummary, TrafficSummary
from app.domain.production.metrics import (
    METRIC_SPECS,
    MeasurementDefinition,
    Metric,
    MetricOptions,
    Population,
    Value,
)
from app.domain.production.models import DeploymentKind, JudgedTrace, Series
from app.domain.production.periods import Period
from app.domain.traces import ROOT_DUE_AFTER, Selector, Trace, label

PROMPT_REVISION = "ratchet.prompt.revision"
# Those that need no definition.
_DESCRIBED = [each for each in Metric if each not in (Metric.QUALITY, Metric.ISSUE_RECURRENCE)]
_RUNS = 1000
_SHARE_FINISHED = 0.99
_LONGEST_MS = timedelta(hours=6) / timedelta(milliseconds=1)


@dataclass(frozen=True)
class Traffic:
    """The conditions that select an agent's traces for a comparison."""

    project_id: UUID
    selector: Selector
    # None takes every environment.
    environment: str | None
    population: Population = field(default_factory=Population)
    prompt_revisions: bool = False
    # Says which traces are the agent's, in place of the selector's own condition.
    whose: ColumnElement[bool] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, agent: Agent, environment: str | None) -> Self:
        """Return all of an agent's traffic in an environment."""
        return cls(agent.project_id, agent.effective_selector, environment)

    @classmethod
    def of_series(cls, agent: Agent, series: Series) -> Self:
        """Return the traffic that a series compares."""
        is_prompt = bool(series.deployment and series.deployment.kind is DeploymentKind.PROMPT)
        definition = series.measurement.definition
        return cls(
            agent.project_id,
            series.selector,
            series.environment,
            definition.population,
            is_prompt and not definition.cohorts,
        )

    @property
    def revision(self) -> SQLColumnExpression[Any]:
        """The column that holds a trace's revision: the code's, or the prompt's."""
        return label(PROMPT_REVISION) if self.prompt_revisions else self.selector.column("revision")

    def during(self, period: Period) -> list[ColumnElement[bool]]:
        """Return the conditions on Trace for a period. Runs that are still going are left out."""
        conditions = [
            *self.conditions(),
            Trace.dated_at >= period.since,
            Trace.dated_at < period.until,
        ]
        if period.until > (overdue := clock.now() - ROOT_DUE_AFTER):
            has_ended = ~Trace.running & Trace.root_span_id.is_not(None)
            conditions.append(or_(Trace.dated_at < overdue, has_ended))
        return conditions

    def conditions(self) -> list[ColumnElement[bool]]:
        """Return the conditions on Trace for any time, with unfinished runs."""
        conditions = [
            Trace.project_id == self.project_id,
            self.selector.condition() if self.whose is None else self.whose,
            *self._of_population(),
        ]
        if self.environment is not None:
            conditions.append(self.selector.column("environment") == self.environment)
        return conditions

    def _of_population(self) -> list[ColumnElement[bool]]:
        wanted = self.population
        conditions = [label(name) == value for name, value in (wanted.attributes or {}).items()]
        if wanted.name:
            conditions.append(Trace.name == wanted.name)
        if wanted.statuses:
            conditions.append(Trace.status.in_(wanted.statuses))
        return conditions


def select_values(
    traffic: Traffic,
    definition: MeasurementDefinition,
    period: Period,
    columns: Callable[[Value], Sequence[Any]],
) -> Select[*tuple[Any, ...]]:
    """Return a query on a definition's values in a period.

    `columns` gets the metric's value for a trace, which is NULL where that is unknown.
    """
    reviews = None
    if definition.issue_id:
        allow_brain = definition.allow_brain_reviews
        reviews = recurrences(definition.issue_id, allow_brain=allow_brain).subquery()
    recurs = false() if reviews is None else reviews.c.recurs
    value = definition.spec.value(
        MetricOptions(definition.score_key, definition.unset_is_ok, recurs)
    )
    if definition.rubric_id:
        value = JudgedTrace.score
    query = select(*columns(cast(value, Double))).select_from(Trace)
    if definition.rubric_id:
        # A trace outside the judge's sample is no part of the measurement, and so not unknown.
        query = query.join(JudgedTrace).where(JudgedTrace.rubric_id == definition.rubric_id)
    if reviews is not None:
        query = query.outerjoin(reviews, reviews.c.trace_key == Trace.key)
    if definition.spec.applies is not None:
        query = query.where(definition.spec.applies)
    return query.where(*traffic.during(period))


def mean(value: Value) -> Value:
    """Return the SQL for a value's mean."""
    # As a float, the average of very large values is an error.
    return cast(func.avg(cast(value, Numeric)), Double)


def p95(value: Value) -> Value:
    """Return the SQL for a value's 95th percentile."""
    return func.percentile_cont(0.95).within_group(value)


def summary_of(session: Session, traffic: Traffic, period: Period) -> TrafficSummary:
    """Return the count of a period's traces, and each metric that needs no definition."""
    values = [METRIC_SPECS[each].value(MetricOptions(None, False, false())) for each in _DESCRIBED]
    query = select(
        func.count(), p95(Trace.latency_ms), *map(mean, values), *map(func.count, values)
    )
    traces, slow, *figures = session.execute(query.where(*traffic.during(period))).one()
    means, counts = figures[: len(values)], figures[len(values) :]
    metrics = {
        metric.value: MetricSummary(average, known)
        for metric, average, known in zip(_DESCRIBED, means, counts, strict=True)
    }
    latency = metrics[Metric.LATENCY]
    metrics[Metric.LATENCY] = LatencySummary(latency.mean, latency.n, slow)
    return TrafficSummary(traces, metrics)


def time_to_finish(
    session: Session, traffic: Traffic, start: datetime, now: datetime, lookback: timedelta
) -> timedelta:
    """Return how long 99% of runs take.

    Quick runs report first, so traces newer than that are no fair sample. It is the longer of two
    readings: of the latest runs, and of those before the window, whose slow ones have ended.
    """
    slowest = []
    for until in (start, now):
        runs = select(Trace.latency_ms).where(*traffic.during(Period(start - lookback, until)))
        latest = runs.order_by(Trace.dated_at.desc(), Trace.key.desc()).limit(_RUNS).subquery()
        slow = func.percentile_disc(_SHARE_FINISHED).within_group(latest.c.latency_ms)
        slowest.append(select(slow).scalar_subquery())
    milliseconds = session.scalar(select(func.greatest(0, *slowest)))
    return timedelta(milliseconds=min(milliseconds or 0, _LONGEST_MS))
