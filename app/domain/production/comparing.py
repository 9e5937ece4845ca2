"""Compares two periods of an agent's stored traces. It writes nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from app.core.text import shorten
from app.domain.agents import Agent
from app.domain.production.coverage import coverage_of
from app.domain.production.deployments import revisions_of
from app.domain.production.findings import WindowVerdict
from app.domain.production.metrics import MeasurementDefinition, Metric
from app.domain.production.obstacles import BEING_REREAD, Obstacle, WindowEvidence
from app.domain.production.periods import Period
from app.domain.production.samples import (
    Switchover,
    history_around,
    read_blocks,
    window_sample_of,
    without_switchovers,
)
from app.domain.production.traffic import Traffic
from app.domain.production.verdicts import decide
from app.domain.traces import Trace, awaits_rereading
from app.integrations.git import RevisionResolver


@dataclass(frozen=True)
class Comparer:
    """Compares periods of one agent's traffic by one definition."""

    session: Session
    traffic: Traffic
    definition: MeasurementDefinition
    revisions: RevisionResolver
    # The one revision that each side takes, if it does not take all traces.
    cohorts: tuple[str | None, str | None] = (None, None)
    # What the current side must have run.
    deployed: str | None = None
    connection_id: UUID | None = None
    cited_at: datetime | None = None
    switchovers: Sequence[Switchover] = ()
    # The last deployment or material change before the reference.
    unchanged_since: datetime | None = None

    def compare(
        self,
        reference: Period | Obstacle,
        current: Period,
        number: int,
        could_be_an_outage: bool = False,
    ) -> WindowVerdict:
        """Return the verdict on the window of that `number` in its series.

        An Obstacle in place of the reference says why there is none.
        """
        session, definition, revisions = self.session, self.definition, self.revisions
        if isinstance(reference, Period) and self._may_still_change(reference):
            reference = BEING_REREAD
        if isinstance(reference, Obstacle):
            after = self._side(current, True, current.since, ran_before=None)
            return decide(definition, reference, after, revisions, self.deployed, number)
        origin = current.since if definition.cohorts else reference.until
        before = self._side(reference, False, origin, ran_before=None)
        after = self._side(current, True, origin, before.sample.revisions)
        history = None
        if not definition.cohorts:
            history = history_around(
                session,
                self.traffic,
                definition,
                revisions,
                reference,
                before.sample,
                self.unchanged_since,
                current.since,
            )
        return decide(
            definition, before, after, revisions, self.deployed, number, history, could_be_an_outage
        )

    def _may_still_change(self, period: Period) -> bool:
        """Return whether rereading after an upgrade may change the metric for that period."""
        traffic = self.traffic
        return self.definition.metric not in (Metric.LATENCY, Metric.QUALITY) and awaits_rereading(
            self.session, traffic.project_id, *traffic.during(period)
        )

    def _side(
        self,
        period: Period,
        is_current: bool,
        origin: datetime,
        ran_before: Collection[str | None] | None,
    ) -> WindowEvidence:
        session, traffic, cohort = self.session, self.traffic, self.cohorts[is_current]
        blocks = read_blocks(session, traffic, self.definition, period, origin)
        if cohort is not None:
            blocks = [
                it for it in blocks if it.revision and self.revisions.match(it.revision, cohort)
            ]
        sample = window_sample_of(
            without_switchovers(blocks, self.switchovers, self.revisions, ran_before)
        )
        left_out = sum(block.traces for block in blocks) - sample.traces
        coverage = coverage_of(
            session, traffic.project_id, self.connection_id, period, self.cited_at
        )
        if self.definition.rubric_id and coverage.missed_traces:
            # Only their share would have been in the judge's sample.
            stored = session.scalar(select(func.count(Trace.key)).where(*traffic.during(period)))
            missed = round(coverage.missed_traces * sample.traces / max(stored or 0, 1))
            coverage = replace(coverage, missed_traces=missed)
        elsewhere = None if sample.traces else self._other_environments(period)
        return WindowEvidence(is_current, sample, coverage, elsewhere, left_out)

    def _other_environments(self, period: Period) -> str | None:
        """Name the environments that have the agent's traces, if the wanted one has none."""
        environment = self.traffic.selector.column("environment")
        anywhere = replace(self.traffic, environment=None).during(period)
        found = set(self.session.scalars(select(environment).where(*anywhere).distinct().limit(5)))
        if self.traffic.environment in (None, *found):
            return None
        return ", ".join(sorted(shorten(name or "no environment", 70) for name in found)) or None


def compare_periods(
    session: Session,
    agent: Agent,
    definition: MeasurementDefinition,
    *,
    environment: str | None,
    reference: Period,
    current: Period,
    revisions: tuple[str, str] | None = None,
    prompt_revisions: bool = False,
    whose: ColumnElement[bool] | None = None,
) -> WindowVerdict:
    """Return the verdict on two periods, outside any monitor.

    With `revisions`, old and new, each side takes only the traces of its own. `prompt_revisions`
    reads the revision of the registry's prompt in place of the code's.
    """
    traffic = replace(
        Traffic.of(agent, environment),
        population=definition.population,
        prompt_revisions=prompt_revisions,
        whose=whose,
    )
    git = RevisionResolver([]) if prompt_revisions else revisions_of(session, agent.project_id)
    comparer = Comparer(session, traffic, definition, git, revisions or (None, None))
    return comparer.compare(reference, current, number=1)
