"""Agents and projects, with the few figures that a list shows of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.core import clock
from app.core.errors import NotFound, Unavailable
from app.domain.agents import Agent
from app.domain.approvals import (
    WINDOW,
    Cycle,
    Health,
    HealthRecord,
    HealthStatus,
    current_health,
    is_recent,
)
from app.domain.connections import Connection
from app.domain.issues import UNRESOLVED, Issue
from app.domain.projects import Project
from app.domain.prompts import RegisteredAgent
from app.domain.traces import DEFAULT_BUDGET_BYTES, EvidenceBudget, Trace

MOST_COUNTED = 10_000
_WORST_FIRST = (
    HealthStatus.CRITICAL,
    HealthStatus.UNDERPERFORMING,
    HealthStatus.HEALTHY,
    HealthStatus.UNKNOWN,
)


@dataclass(frozen=True)
class RecentHealth:
    """The health of all agents, counted now or taken from the last cycle."""

    agents: Sequence[Health | HealthRecord]
    # When a cycle read it. None when it was counted just now.
    as_of: datetime | None = None
    # Why it is unknown.
    problem: str | None = None


@dataclass(frozen=True)
class AgentSummary:
    """An agent with its health and open issues. One from LEARN_URL may have only a name."""

    name: str
    agent_id: UUID | None
    project_id: UUID | None = None
    project_name: str | None = None
    open_issues: int | None = None
    status: HealthStatus = HealthStatus.UNKNOWN
    events: int | None = None
    avg_reward: Fraction | float | None = None
    error_rate: Fraction | float | None = None


@dataclass(frozen=True)
class ProjectSummary:
    """A project with its counts, its evidence budget and its connections."""

    project: Project
    agents: int
    open_issues: int
    used_bytes: int
    budget_bytes: int
    connections: list[Connection]


def recent_health(session: Session) -> RecentHealth:
    """Return the agents' health for a page that is opened often.

    Counting takes longer with every trace, so with heavy traffic the last cycle's reading is used.
    """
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


def agent_summaries(session: Session, health: RecentHealth) -> list[AgentSummary]:
    """Return a summary of each active agent, the worst first."""
    healths = {each.agent: each for each in health.agents}
    issues = _counts(session, Issue.agent_id, UNRESOLVED)
    agents = (
        select(Agent.id, Agent.name, Project.id, Project.name, RegisteredAgent.slug)
        .join(Project, Project.id == Agent.project_id)
        .outerjoin(RegisteredAgent, RegisteredAgent.agent_id == Agent.id)
        .where(Agent.active)
        .order_by(Agent.position)
    )
    found = [
        _with_health(
            AgentSummary(name, agent_id, project_id, project, issues.get(agent_id, 0)),
            healths.pop(slug, None),
        )
        for agent_id, name, project_id, project, slug in session.execute(agents)
    ]
    # Those that only LEARN_URL knows, or that still run although the code has lost them.
    found += [
        _with_health(AgentSummary(slug, it.agent_id if isinstance(it, Health) else None), it)
        for slug, it in healths.items()
    ]
    return sorted(found, key=_urgency)


def project_summaries(session: Session, projects: Sequence[Project]) -> list[ProjectSummary]:
    """Return a summary of each of these projects."""
    ids = [project.id for project in projects]
    agents = _counts(session, Agent.project_id, Agent.project_id.in_(ids), Agent.active.is_(True))
    issues = _counts(session, Issue.project_id, Issue.project_id.in_(ids), UNRESOLVED)
    stored = session.scalars(select(EvidenceBudget).where(EvidenceBudget.project_id.in_(ids)))
    budgets = {each.project_id: each for each in stored}
    unused = EvidenceBudget(budget_bytes=DEFAULT_BUDGET_BYTES, used_bytes=0)
    of_projects = select(Connection).where(Connection.project_id.in_(ids))
    connections = session.scalars(of_projects.order_by(Connection.position)).all()
    return [
        ProjectSummary(
            project,
            agents=agents.get(project.id, 0),
            open_issues=issues.get(project.id, 0),
            used_bytes=budgets.get(project.id, unused).used_bytes,
            budget_bytes=budgets.get(project.id, unused).budget_bytes,
            connections=[each for each in connections if each.project_id == project.id],
        )
        for project in projects
    ]


def _counts(
    session: Session, by: InstrumentedAttribute[Any], *conditions: ColumnElement[bool]
) -> dict[UUID, int]:
    counted = session.execute(select(by, func.count()).where(*conditions).group_by(by))
    return {key: count for key, count in counted}  # noqa: C416


def _with_health(agent: AgentSummary, health: Health | HealthRecord | None) -> AgentSummary:
    if health is None:
        return agent
    return replace(
        agent,
        status=health.status,
        events=health.events,
        avg_reward=health.avg_reward,
        error_rate=health.error_rate,
    )


def _urgency(agent: AgentSummary) -> tuple[int, int, int]:
    return _WORST_FIRST.index(agent.status), -(agent.open_issues or 0), -(agent.events or 0)
