"""What a monitor can measure. A new metric is a member and a row."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Double, SQLColumnExpression, case, cast, func

from app.domain.issues import Remedy
from app.domain.traces import Trace
from app.integrations.trace_formats import SpanStatus
from app.stats import Statistic

Value = SQLColumnExpression[Any]


class Metric(StrEnum):
    LATENCY = "latency_ms"
    COST = "cost_usd"
    FAILURE_RATE = "failure_rate"
    ISSUE_RECURRENCE = "issue_recurrence"
    QUALITY = "quality"
    MODEL_COST = "model_cost_usd"
    TOKENS = "tokens"
    TOOL_ERROR_RATE = "tool_error_rate"


@dataclass(frozen=True)
class Sources:
    """What a definition adds to a trace's own columns."""

    score_key: str | None
    unset_is_ok: bool
    recurs: Value


@dataclass(frozen=True)
class Gauge:
    title: str
    # Of a trace, and NULL where that is unknown.
    value: Callable[[Sources], Value]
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
        return self.unit == "%"

    def shown(self, value: float) -> str:
        if self.is_share:
            return f"{value * 100:.3g}%"
        number = f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"
        return f"{number} {self.unit}".rstrip()


def _failed(sources: Sources) -> Value:
    fine = [SpanStatus.OK, SpanStatus.UNSET] if sources.unset_is_ok else [SpanStatus.OK]
    has_ended = Trace.latency_ms.is_not(None) | ~Trace.running
    return case((Trace.status == SpanStatus.ERROR, 1), (Trace.status.in_(fine) & has_ended, 0))


def _summed(value: Value) -> Callable[[Sources], Value]:
    """A sum over some of a trace's spans would pass for a gain."""
    return lambda _: case((Trace.complete, value))


GAUGES = {
    Metric.LATENCY: Gauge(
        "latency",
        lambda _: Trace.latency_ms,
        Statistic.MEAN,
        Remedy.LATENCY,
        "Make sure that each trace's root span ends, and is exported.",
        "ms",
    ),
    Metric.COST: Gauge(
        "cost",
        lambda _: Trace.cost_usd,
        Statistic.MEAN,
        Remedy.COST,
        "Report a cost on the root span, or measure model_cost_usd.",
        "USD",
    ),
    Metric.FAILURE_RATE: Gauge(
        "failure rate",
        _failed,
        Statistic.RATE,
        Remedy.RELIABILITY,
        "Make sure that each trace's root span is exported, with a status.",
        "%",
    ),
    Metric.ISSUE_RECURRENCE: Gauge(
        "recurrence of the issue",
        lambda sources: case((sources.recurs, 1), (~sources.recurs, 0)),
        Statistic.RATE,
        Remedy.FIX,
        "An unreviewed trace is unknown. Accept a rule with `ratchet issues rule`.",
        "%",
    ),
    Metric.QUALITY: Gauge(
        "quality",
        lambda sources: Trace.scores[sources.score_key].as_float(),
        Statistic.SCORE,
        Remedy.QUALITY,
        "Send the score for more traces. If only a fair sample is scored, lower min_coverage.",
    ),
    Metric.MODEL_COST: Gauge(
        "model cost",
        _summed(Trace.model_cost_usd),
        Statistic.MEAN,
        Remedy.COST,
        "Report costs on model spans, and export whole traces.",
        "USD",
    ),
    Metric.TOKENS: Gauge(
        "token use",
        _summed(Trace.tokens),
        Statistic.MEAN,
        Remedy.COST,
        "Report token counts on model spans, and export whole traces.",
        "tokens",
    ),
    Metric.TOOL_ERROR_RATE: Gauge(
        "tool error rate",
        _summed(cast(Trace.tool_errors, Double) / cast(func.nullif(Trace.tool_calls, 0), Double)),
        Statistic.SCORE,
        Remedy.RELIABILITY,
        "Export whole traces: one that lacks spans is unknown.",
        "%",
        applies=(Trace.tool_calls > 0) | ~Trace.complete,
    ),
}
