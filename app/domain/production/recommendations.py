"""A regression is recommended until its measurement's next material change, or a rollback."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.agents import Agent
from app.domain.issues import Recommendation
from app.domain.production.feedback import told
from app.domain.production.models import Monitor, ProductionVerdict, WindowComparison
from app.domain.production.standing import current_changes


@dataclass(frozen=True)
class Regression(Recommendation):
    observation_id: UUID

    @property
    def request(self) -> Json | None:
        request = super().request
        if request and self.action == "go":
            request["body"]["details"] = f"{self.title}. {self.reason}"
        return request


def recommend_for_regressions(session: Session, project_id: UUID) -> list[Regression]:
    found = current_changes(session, ProductionVerdict.REGRESSED, Agent.project_id == project_id)
    return [_for(session, newest) for newest, *_ in found]


def _for(session: Session, change: WindowComparison) -> Regression:
    monitor = Monitor.get(session, change.series.monitor_id)
    agent, definition = monitor.agent, change.series.measurement.definition
    reason = f"{told(change)} {change.judgement['caveat']}"
    if change.series.closed_because:
        reason += f" Since then: {change.series.closed_because}"
    no_code = f"{agent.name} owns no paths in a project's code, so nothing can be changed."
    return Regression(
        remedy=definition.gauge.remedy,
        agent=agent,
        title=f"The {definition.title} of {monitor.title} regressed",
        reason=reason,
        issue_ids=[UUID(definition.issue_id)] if definition.issue_id else [],
        obstacle=None if agent.owned_paths else no_code,
        observation_id=change.observation_id,
    )
