"""What a monitor can measure, and the definition by which it judges a metric.

A new metric is a member of `Metric` and a row of `METRIC_SPECS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import Double, SQLColumnExpression, case, cast, func

from app.core.next_steps import NextStep
from app.domain.issues import Remedy
from app.domain.traces import FAILED, Trace
from app.integrations.trace_formats import SpanStatus
from app.stats import Criterion, Statistic

Value = SQLColumnExpression[Any]


class Metric(StrEnum):
    """What a monitor can measure of a trace."""

    LATENCY = "latency_ms"
    COST = "cost_usd"
    FAILURE_RATE = "failure_rate"
    ISSUE_RECURRENCE = "issue_recurrence"
    QUALITY = "quality"
    MODEL_COST = "model_cost_usd"
    TOKENS = "tokens"
    TOOL_ERROR_RATE = "tool_error_rate"


@dataclass(frozen=True)
class MetricOptions:
    """What a metric's value depends on, beside a trace's own columns."""

    score_key: str | None
    unset_is_ok: bool
    recurs: Value


@dataclass(frozen=True)
class MetricSpec:
    """How a metric is read from traces, judged and shown."""

    title: str
    # Of a trace, and NULL where that is unknown.
    value: Callable[[MetricOptions], Value]
    # How its mean is judged.
    statistic: Statistic
    remedy: Remedy
    # What to do when too many values are unknown.
    advice: str
    unit: str = ""
    # The traces that it is about, if not all.
    applies: Value | None = None

    @property
    def is_share(self) -> bool:
        """Whether its values are shares of 1."""
        return self.unit == "%"

    def shown(self, value: float) -> str:
        """Return a value with its unit, for a sentence."""
        if self.is_share:
            return f"{value * 100:.3g}%"
        number = f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"
        return f"{number} {self.unit}".rstrip()


def _failed(sources: MetricOptions) -> Value:
    fine = [SpanStatus.OK, SpanStatus.UNSET] if sources.unset_is_ok else [SpanStatus.OK]
    has_ended = Trace.latency_ms.is_not(None) | ~Trace.running
    return case((FAILED, 1), (Trace.status.in_(fine) & has_ended, 0))


def _summed(value: Value) -> Callable[[MetricOptions], Value]:
    """Read a sum over spans from complete traces only, since a part would look like a gain."""
    return lambda _: case((Trace.complete, value))


METRIC_SPECS = {
    Metric.LATENCY: MetricSpec(
        "latency",
        lambda _: Trace.latency_ms,
        Statistic.MEAN,
        Remedy.LATENCY,
        "Make sure that each trace's root span ends, and is exported.",
        "ms",
    ),
    Metric.COST: MetricSpec(
        "cost",
        lambda _: Trace.cost_usd,
        Statistic.MEAN,
        Remedy.COST,
        "Report a cost on the root span, or measure the model cost.",
        "USD",
    ),
    Metric.FAILURE_RATE: MetricSpec(
        "failure rate",
        _failed,
        Statistic.RATE,
        Remedy.RELIABILITY,
        "Make sure that each trace's root span is exported, with a status.",
        "%",
    ),
    Metric.ISSUE_RECURRENCE: MetricSpec(
        "recurrence of the issue",
        lambda sources: case((sources.recurs, 1), (~sources.recurs, 0)),
        Statistic.RATE,
        Remedy.FIX,
        f"An unreviewed trace is unknown. {NextStep.ACCEPT_REVIEW_RULE.link('Accept a rule')}.",
        "%",
    ),
    Metric.QUALITY: MetricSpec(
        "quality",
        lambda sources: Trace.scores[sources.score_key].as_float(),
        Statistic.SCORE,
        Remedy.QUALITY,
        "Send the score for more traces. If only a fair sample is scored, lower "
        f"{NextStep.CHANGE_MEASUREMENT.link('the least coverage', field='min_coverage')}.",
    ),
    Metric.MODEL_COST: MetricSpec(
        "model cost",
        _summed(Trace.model_cost_usd),
        Statistic.MEAN,
        Remedy.COST,
        "Report costs on model spans, and export whole traces.",
        "USD",
    ),
    Metric.TOKENS: MetricSpec(
        "token use",
        _summed(Trace.tokens),
        Statistic.MEAN,
        Remedy.COST,
        "Report token counts on model spans, and export whole traces.",
        "tokens",
    ),
    Metric.TOOL_ERROR_RATE: MetricSpec(
        "tool error rate",
        _summed(cast(Trace.tool_errors, Double) / cast(func.nullif(Trace.tool_calls, 0), Double)),
        Statistic.SCORE,
        Remedy.RELIABILITY,
        "Export whole traces: one that lacks spans is unknown.",
        "%",
        applies=(Trace.tool_calls > 0) | ~Trace.complete,
    ),
}


@dataclass(frozen=True)
class Population:
    """The conditions that narrow an agent's traces. None is no condition."""

    name: str | None = None
    attributes: dict[str, str] | None = None
    statuses: list[str] | None = None


@dataclass(frozen=True)
class Cohorts:
    """Two revisions that run at the same time, and are compared with each other."""

    reference: str
    current: str


@dataclass(frozen=True, kw_only=True)
class DraftDefinition:
    """A definition as a person gives it. `DefinitionSchema` describes the fields."""

    metric: Metric
    aggregation: str = "mean"
    min_coverage: float = 0.9
    population: Population = Population()
    score_key: str | None = None
    # In place of `score_key`: a judge's scores by this rubric, of a sample of the traces.
    rubric_id: UUID | None = None
    issue_id: UUID | None = None
    allow_brain_reviews: bool = False
    unset_is_ok: bool = False
    settle_minutes: float = 0
    cohorts: Cohorts | None = None
    # Where these are None, Ratchet suggests them.
    direction: str | None = None
    threshold: float | None = None
    current_hours: float | None = None
    reference_hours: float | None = None
    min_samples: int | None = None


@dataclass(frozen=True, kw_only=True)
class MeasurementDefinition(DraftDefinition):
    """A complete definition: what is compared, and how much of a change matters."""

    direction: str = "lower"
    threshold: float = 0
    current_hours: float = 24
    reference_hours: float = 24
    min_samples: int = 30

    @property
    def spec(self) -> MetricSpec:
        """The metric's row of `METRIC_SPECS`."""
        return METRIC_SPECS[self.metric]

    @property
    def criterion(self) -> Criterion:
        """The statistic, direction and threshold, as `app.stats` takes them."""
        statistic = Statistic.P95 if self.aggregation == "p95" else self.spec.statistic
        return Criterion(statistic, self.direction == "higher", self.threshold)

    @property
    def title(self) -> str:
        """Its name in sentences, such as "p95 latency"."""
        words = self.spec.title + (f" ({self._scored_by})" if self._scored_by else "")
        return words if self.spec.is_share else f"{self.aggregation} {words}"

    @property
    def heading(self) -> str:
        """Its name in lists and headings, such as "Mean latency"."""
        title = self.title.replace("(by a judge)", f"({self._scores})")
        return title if self.aggregation == "p95" else title[0].upper() + title[1:]

    @property
    def default_name(self) -> str:
        """The measurement's name where a person gives none."""
        parts = (self.metric, self.aggregation, self._scores, self.issue_id)
        return ":".join(str(part) for part in parts if part)

    @property
    def current(self) -> timedelta:
        """The length of each window."""
        return timedelta(hours=self.current_hours)

    @property
    def reference(self) -> timedelta:
        """The length of the reference."""
        return timedelta(hours=self.reference_hours)

    @property
    def settle(self) -> timedelta:
        """The time that a rollout takes."""
        return timedelta(minutes=self.settle_minutes)

    @property
    def _scores(self) -> str | None:
        return f"by a judge, rubric {self.rubric_id.hex[:8]}" if self.rubric_id else self.score_key

    @property
    def _scored_by(self) -> str | None:
        return "by a judge" if self.rubric_id else self.score_key
