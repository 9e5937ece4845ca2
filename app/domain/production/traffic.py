"""The traces that a monitor or a comparison is about."""

from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, or_

from app.core import clock
from app.core.database import Json
from app.domain.agents import Agent
from app.domain.production.models import DeploymentKind, Series
from app.domain.production.periods import Period
from app.domain.traces import ROOT_DUE_AFTER, Selector, Trace, label

PROMPT_REVISION = "ratchet.prompt.revision"


@dataclass(frozen=True)
class Traffic:
    project_id: UUID
    selector: Selector
    # None takes every environment.
    environment: str | None
    # As in PopulationSchema.
    population: Json = field(default_factory=dict)
    prompt_revisions: bool = False
    # Says which traces are the agent's, in place of the selector's own condition.
    whose: ColumnElement[bool] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, agent: Agent, environment: str | None) -> Self:
        return cls(agent.project_id, agent.effective_selector, environment)

    @classmethod
    def of_series(cls, agent: Agent, series: Series) -> Self:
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
        return label(PROMPT_REVISION) if self.prompt_revisions else self.selector.column("revision")

    def during(self, period: Period) -> list[ColumnElement[bool]]:
        """For a query on Trace. It leaves out runs that are still going."""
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
        """For a query on Trace: those of any time, finished or not."""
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
        conditions = [label(name) == value for name, value in wanted.get("attributes", {}).items()]
        if "name" in wanted:
            conditions.append(Trace.name == wanted["name"])
        if "statuses" in wanted:
            conditions.append(Trace.status.in_(wanted["statuses"]))
        return conditions
