"""How each agent did in the last 24 hours."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from typing import Self
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.settings import settings
from app.domain.agents import Agent
from app.domain.approvals.figures import Figures, HealthSubject, figures_of_all
from app.domain.approvals.models import HealthStatus
from app.domain.approvals.signals import Condition, within
from app.domain.prompts import RegisteredAgent, name_all
from app.domain.traces import Selector
from app.integrations.companions import ReportedHealth, services

WINDOW = timedelta(hours=24)
# A trace has its sender's time, and that clock may be ahead.
_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Health:
    agent: str
    avg_reward: Fraction | None
    error_rate: Fraction | None
    # None where LEARN_URL does not say. It has then found them to be enough.
    events: int | None
    rewards: int | None
    # None for an agent from LEARN_URL.
    agent_id: UUID | None = None
    project_id: UUID | None = None

    @classmethod
    def of(cls, slug: str, figures: Figures, *ids: UUID) -> Self:
        rates = figures.avg_reward, figures.error_rate
        return cls(slug, *rates, figures.events, figures.rewards, *ids)

    @property
    def has_low_reward(self) -> bool:
        mean, threshold = self.avg_reward, Fraction(settings().reward_threshold)
        return mean is not None and _is_enough(self.rewards) and mean < threshold

    @property
    def status(self) -> HealthStatus:
        rate, limit = self.error_rate, Fraction(settings().error_escalate)
        if rate is not None and _is_enough(self.events) and rate > limit:
            return HealthStatus.CRITICAL
        if self.avg_reward is None or not _is_enough(self.rewards):
            return HealthStatus.UNKNOWN
        return HealthStatus.UNDERPERFORMING if self.has_low_reward else HealthStatus.HEALTHY


def is_recent() -> Condition:
    now = clock.now()
    return within(now - WINDOW, now + _CLOCK_SKEW)


def current_health(session: Session) -> list[Health]:
    """By slug. From LEARN_URL where that is set, and then the session is not used."""
    if learn := services.learn():
        return sorted(map(_reported, learn.health()), key=lambda health: health.agent)
    subjects = _subjects(session)
    figures = figures_of_all(session, subjects, is_recent())
    return [Health.of(it.slug, figures[it.slug], it.agent_id, it.project_id) for it in subjects]


def count_by_status(healths: list[Health]) -> dict[str, int]:
    statuses = [health.status for health in healths]
    return {status: statuses.count(status) for status in HealthStatus}


def _subjects(session: Session) -> list[HealthSubject]:
    name_all(session)
    is_alive = ~Agent.excluded & (Agent.present | RegisteredAgent.joined_at.is_not(None))
    found = select(RegisteredAgent.slug, Agent.id, Agent.project_id, Agent.selector).join(
        RegisteredAgent.agent
    )
    subjects = [
        HealthSubject(slug, agent_id, project_id, selector or Selector())
        for slug, agent_id, project_id, selector in session.execute(found.where(is_alive))
    ]
    return sorted(subjects, key=lambda subject: subject.slug)


def _reported(health: ReportedHealth) -> Health:
    """Its figures are judged by this Ratchet's thresholds."""
    mean, rate = (
        None if it is None else Fraction(repr(it)) for it in (health.avg_reward, health.error_rate)
    )
    if health.events is None and health.status == HealthStatus.UNKNOWN:
        mean = rate = None
    rewards = health.events if health.rewards is None else health.rewards
    return Health(health.agent, mean, rate, health.events, rewards)


def _is_enough(count: int | None) -> bool:
    return count is None or count >= settings().cycle_min_events
