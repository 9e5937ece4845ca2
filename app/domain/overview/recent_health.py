"""Agents' health for a page that is opened often. Counting it takes longer with every trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import NotFound, Unavailable
from app.domain.approvals import WINDOW, Cycle, Health, HealthRecord, current_health, is_recent
from app.domain.projects import Project
from app.domain.traces import Trace

MOST_COUNTED = 10_000


@dataclass(frozen=True)
class RecentHealth:
    agents: Sequence[Health | HealthRecord]
    # When a cycle read it. None when it was counted just now.
    as_of: datetime | None = None
    # Why it is unknown.
    problem: str | None = None


def recent_health(session: Session) -> RecentHealth:
    if _is_busy(session) and (cycle := _last_reading(session)):
        recorded = session.scalars(select(HealthRecord).filter_by(cycle_id=cycle.id)).all()
        return RecentHealth(recorded, cycle.checked_at)
    try:
        return RecentHealth(current_health(session))
    except (Unavailable, NotFound) as error:
        return RecentHealth([], problem=str(error))


def _is_busy(session: Session) -> bool:
    # With the ids as values, Postgres reads only the recent end of each project's index.
    projects = session.scalars(select(Project.id)).all()
    recent = select(Trace.key).where(Trace.project_id.in_(projects), is_recent())
    ordered = recent.order_by(Trace.project_id, Trace.dated_at)
    return session.scalar(ordered.offset(MOST_COUNTED).limit(1)) is not None


def _last_reading(session: Session) -> Cycle | None:
    read = select(Cycle).where(Cycle.agents.is_not(None), Cycle.checked_at > clock.now() - WINDOW)
    return session.scalar(read.order_by(Cycle.position.desc()).limit(1))
