"""What a measurement compares, and how much of a change matters."""

from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Self

from app.core.database import Json
from app.domain.production.metrics import GAUGES, Gauge, Metric
from app.stats import Criterion, Statistic


@dataclass(frozen=True, kw_only=True)
class MeasurementDefinition:
    """Its fields are described in DefinitionSchema."""

    metric: Metric
    aggregation: str = "mean"
    direction: str
    threshold: float
    current_hours: float = 24
    reference_hours: float = 24
    min_samples: int = 30
    min_coverage: float = 0.9
    population: Json = field(default_factory=dict)
    score_key: str | None = None
    issue_id: str | None = None
    allow_brain_reviews: bool = False
    unset_is_ok: bool = False
    settle_minutes: float = 0
    cohorts: dict[str, str] | None = None

    @classmethod
    def of(cls, stored: Json) -> Self:
        fields: Json = stored | {"metric": Metric(stored["metric"])}
        return cls(**fields)

    def as_json(self) -> Json:
        return asdict(self)

    @property
    def gauge(self) -> Gauge:
        return GAUGES[self.metric]

    @property
    def criterion(self) -> Criterion:
        statistic = Statistic.P95 if self.aggregation == "p95" else self.gauge.statistic
        return Criterion(statistic, self.direction == "higher", self.threshold)

    @property
    def title(self) -> str:
        """For sentences, as in "p95 latency"."""
        words = self.gauge.title + (f" ({self.score_key})" if self.score_key else "")
        return words if self.gauge.is_share else f"{self.aggregation} {words}"

    @property
    def default_name(self) -> str:
        parts = (self.metric, self.aggregation, self.score_key, self.issue_id)
        return ":".join(filter(None, parts))

    @property
    def current(self) -> timedelta:
        return timedelta(hours=self.current_hours)

    @property
    def reference(self) -> timedelta:
        return timedelta(hours=self.reference_hours)

    @property
    def settle(self) -> timedelta:
        return timedelta(minutes=self.settle_minutes)
