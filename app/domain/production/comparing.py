"""Compares two periods of an agent's stored traces. It writes nothing."""

from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.core.text import shorten
from app.domain.agents.models import Agent
from app.domain.production.coverage import coverage_of
from app.domain.production.definitions import Definition
from app.domain.production.obstacles import Evidence, Obstacle
from app.domain.production.periods import Period
from app.domain.production.reading import read
from app.domain.production.repositories import revisions_of
from app.domain.production.traffic import Traffic
from app.domain.production.verdicts import Judgement, decide
from app.integrations.revisions import Revisions


@dataclass(frozen=True)
class Comparer:
    session: Session
    traffic: Traffic
    definition: Definition
    revisions: Revisions
    # The one revision that each side takes, if it does not take all traces.
    cohorts: tuple[str | None, str | None] = (None, None)
    # What the current side must have run.
    deployed: str | None = None
    connection_id: UUID | None = None
    cited_at: datetime | None = None

    def compare(self, reference: Period | Obstacle, current: Period, number: int) -> Judgement:
        before = self._side(reference, False) if isinstance(reference, Period) else reference
        after = self._side(current, True)
        return decide(self.definition, before, after, self.revisions, self.deployed, number)

    def _side(self, period: Period, is_current: bool) -> Evidence:
        session, traffic, cohort = self.session, self.traffic, self.cohorts[is_current]
        reading = read(session, traffic, self.definition, period, self.revisions, cohort)
        coverage = coverage_of(
            session, traffic.project_id, self.connection_id, period, self.cited_at
        )
        elsewhere = None if reading.traces else self._other_environments(period)
        return Evidence(is_current, reading, coverage, elsewhere)

    def _other_environments(self, period: Period) -> str | None:
        environment = self.traffic.selector.column("environment")
        anywhere = replace(self.traffic, environment=None).during(period)
        found = set(self.session.scalars(select(environment).where(*anywhere).distinct().limit(5)))
        if self.traffic.environment in (None, *found):
            return None
        return ", ".join(sorted(shorten(name or "no environment", 70) for name in found)) or None


def compare_periods(
    session: Session,
    agent: Agent,
    definition: Definition,
    *,
    environment: str | None,
    reference: Period,
    current: Period,
    revisions: tuple[str, str] | None = None,
    prompt_revisions: bool = False,
    whose: ColumnElement[bool] | None = None,
) -> Judgement:
    """With `revisions`, old and new, each side takes only the traces of its own.

    `prompt_revisions` reads the revision of the registry's prompt in place of the code's.
    """
    traffic = replace(
        Traffic.of(agent, environment),
        population=definition.population,
        prompt_revisions=prompt_revisions,
        whose=whose,
    )
    git = Revisions([]) if prompt_revisions else revisions_of(session, agent.project_id)
    comparer = Comparer(session, traffic, definition, git, revisions or (None, None))
    return comparer.compare(reference, current, number=1)
