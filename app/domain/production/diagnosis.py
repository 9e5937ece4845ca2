"""Lets the brain read a monitor's new traces, as an assessment of its own."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.settings import settings
from app.domain.preferences import stored_brain
from app.domain.production.models import Monitor
from app.domain.production.periods import Period
from app.domain.production.traffic import Traffic
from app.domain.tasks import ASSESS, GOING, Limits, Task, submit
from app.domain.traces import Trace
from schemas.assessment import DEFAULT_DAYS, DEFAULT_LIMIT

_AT_MOST_EVERY = timedelta(days=1)
_LIMITS = Limits(max_seconds=300)


def start_diagnosis_if_due(session: Session, monitor: Monitor) -> None:
    """It runs among the searches, so that a slow brain delays no check."""
    now, last = clock.now(), monitor.diagnosed_at
    brain = monitor.brain or stored_brain(session)
    has_brain = brain.model if brain else settings().model
    if not (monitor.diagnose and monitor.enabled and has_brain):
        return
    if last and now - last < _AT_MOST_EVERY:
        return
    earlier = session.get(Task, monitor.diagnosis_task_id) if monitor.diagnosis_task_id else None
    if earlier and earlier.state in GOING:
        return
    recent = Period(now - timedelta(days=DEFAULT_DAYS), now)
    new = Traffic.of(monitor.agent, monitor.environment).during(recent)
    if last:
        new.append(Trace.changed_at > last)
    if (since := session.scalar(select(func.min(Trace.dated_at)).where(*new))) is None:
        return
    task_input: Json = {
        "project_id": str(monitor.agent.project_id),
        "agent_id": str(monitor.agent_id),
        "monitor_id": str(monitor.id),
        "environment": monitor.environment,
        "since": since.isoformat(),
        "until": None,
        "limit": DEFAULT_LIMIT,
        "trace_ids": None,
        "connection_ids": [],
        "low_scores": {},
        "diagnose": True,
        "brain": monitor.brain,
    }
    task = submit(session, ASSESS, task_input, _LIMITS, monitor.auto_resume)
    monitor.diagnosed_at, monitor.diagnosis_task_id = now, task.id
