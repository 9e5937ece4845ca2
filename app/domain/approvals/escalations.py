"""Records a cycle's reading of health, and escalates an agent once until it clears."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.locks import Lock, hold
from app.core.settings import settings
from app.core.text import counted
from app.domain.approvals.health import Health, count_by_status
from app.domain.approvals.models import Cycle, Escalation, HealthRecord, HealthStatus
from app.domain.notifications import raise_alert


def record_health(session: Session, cycle: Cycle, healths: list[Health]) -> None:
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
