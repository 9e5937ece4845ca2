"""Each agent's health over the last 24 hours, and its escalation while it is critical."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from typing import Self
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.locks import Lock, hold
from app.core.settings import settings
from app.core.text import counted
from app.domain.agents import Agent
from app.domain.approvals.models import Cycle, Escalation, HealthRecord, HealthStatus
from app.domain.approvals.signals import Condition, Figures, HealthSubject, figures_of_all, within
from app.domain.notifications import raise_alert
from app.domain.prompts import RegisteredAgent, assign_slugs
from app.domain.traces import Selector
from app.integrations.companions import ReportedHealth, learn_service

WINDOW = timedelta(hours=24)
# A trace has its sender's time, and that clock may be ahead.
_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Health:
    """An agent's mean reward and error rate over the last 24 hours."""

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
        """Return the health that the figures show. `ids` are the agent's and the project's."""
        rates = figures.avg_reward, figures.error_rate
        return cls(slug, *rates, figures.events, figures.rewards, *ids)

    @property
    def has_low_reward(self) -> bool:
        """Whether it has enough rewards, and their mean is below the threshold."""
        mean, threshold = self.avg_reward, Fraction(settings().reward_threshold)
        return mean is not None and _is_enough(self.rewards) and mean < threshold

    @property
    def status(self) -> HealthStatus:
        """Its status by the thresholds. Errors come before rewards."""
        rate, limit = self.error_rate, Fraction(settings().error_escalate)
        if rate is not None and _is_enough(self.events) and rate > limit:
            return HealthStatus.CRITICAL
        if self.avg_reward is None or not _is_enough(self.rewards):
            return HealthStatus.UNKNOWN
        return HealthStatus.UNDERPERFORMING if self.has_low_reward else HealthStatus.HEALTHY


def is_recent() -> Condition:
    """Return the condition on Trace for the last 24 hours."""
    now = clock.now()
    return within(now - WINDOW, now + _CLOCK_SKEW)


def current_health(session: Session) -> list[Health]:
    """Return each agent's health, ordered by slug. It comes from LEARN_URL if that is set."""
    if learn := learn_service():
        return sorted(map(_reported, learn.health()), key=lambda health: health.agent)
    subjects = _subjects(session)
    figures = figures_of_all(session, subjects, is_recent())
    return [Health.of(it.slug, figures[it.slug], it.agent_id, it.project_id) for it in subjects]


def count_by_status(healths: list[Health]) -> dict[str, int]:
    """Return how many agents have each status."""
    statuses = [health.status for health in healths]
    return {status: statuses.count(status) for status in HealthStatus}


def _subjects(session: Session) -> list[HealthSubject]:
    assign_slugs(session)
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
    """Return LEARN_URL's figures as a Health, which this Ratchet's thresholds then judge."""
    mean, rate = (
        None if it is None else Fraction(repr(it)) for it in (health.avg_reward, health.error_rate)
    )
    if health.events is None and health.status == HealthStatus.UNKNOWN:
        mean = rate = None
    rewards = health.events if health.rewards is None else health.rewards
    return Health(health.agent, mean, rate, health.events, rewards)


def _is_enough(count: int | None) -> bool:
    return count is None or count >= settings().cycle_min_events


def record_health(session: Session, cycle: Cycle, healths: list[Health]) -> None:
    """Store the health that a cycle read, and escalate each agent that became critical."""
    cycle.checked_at, cycle.agents = clock.now(), count_by_status(healths)
    session.add_all(_record_of(cycle, health) for health in healths if health.events != 0)
    hold(session, Lock.ESCALATION)
    critical = {it.agent: it for it in healths if it.status is HealthStatus.CRITICAL}
    for escalation in session.scalars(select(Escalation).filter_by(cleared_at=None)):
        if critical.pop(escalation.agent, None) is None:
            escalation.cleared_at = cycle.checked_at
    for health in critical.values():
        _escalate(session, health)
    cycle.escalated = list(critical)


def _record_of(cycle: Cycle, health: Health) -> HealthRecord:
    return HealthRecord(
        cycle_id=cycle.id,
        agent=health.agent,
        status=health.status,
        events=health.events,
        rewards=health.rewards,
        avg_reward=None if health.avg_reward is None else float(health.avg_reward),
        error_rate=None if health.error_rate is None else float(health.error_rate),
    )


def _escalate(session: Session, health: Health) -> None:
    escalation = Escalation(agent=health.agent)
    session.add(escalation)
    session.flush()
    events = "its events" if health.events is None else counted(health.events, "event")
    raise_alert(
        session,
        key=f"escalation:{escalation.id}",
        kind="escalation",
        title=f"{health.agent} is critical",
        text=(
            f"In the last 24 hours, {float(health.error_rate or 0):.1%} of {events} reported an "
            f"error. The limit is {settings().error_escalate:.1%}. There will be no further "
            "alert until that has cleared."
        ),
        project_id=health.project_id,
        agent_id=health.agent_id,
        path="/cycles",
    )
