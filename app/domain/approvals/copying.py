"""Brings the agents and events of external companions here, where the loop's records are."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.locks import Lock, hold
from app.domain.approvals.events import AgentEvent, store_events
from app.domain.approvals.health import WINDOW
from app.domain.approvals.models import Cycle
from app.domain.projects import Project
from app.domain.prompts import RegisteredAgent, find_agent, find_or_add_agents, slugify
from app.integrations.companions import services

_PROJECT = "external"
# An event may reach TRACE_URL some time after it occurred.
_OVERLAP = timedelta(hours=1)

Writing = Callable[[], AbstractContextManager[Session]]


def adopted(session: Session, slug: str) -> RegisteredAgent:
    """A new agent joins the only project, or else the one named `external`."""
    if member := find_agent(session, slug, None):
        return member
    hold(session, Lock.NAMING)
    projects = session.scalars(select(Project).limit(2)).all()
    if len(projects) != 1:
        named = select(Project).filter_by(name=_PROJECT).order_by(Project.position).limit(1)
        projects = session.scalars(named).all() or [Project(name=_PROJECT)]
        session.add(projects[0])
        session.flush()
    return find_or_add_agents(session, [slug], projects[0].id)[slug]


def copy_events(writing: Writing, agent: str | None, since: datetime) -> None:
    """From TRACE_URL, where that is set. Copying an event again changes nothing."""
    if (source := services.events()) is None:
        return
    for page in source.pages(agent, since):
        events = [AgentEvent(**dict(reported)) for reported in page if slugify(reported.agent)]
        with writing() as session:
            members = {slug: adopted(session, slug) for slug in {it.agent for it in events}}
            store_events(session, members, events)


def uncopied_since(session: Session) -> datetime:
    """From when every agent's events must be copied, for health to be read from them."""
    checked = select(Cycle.checked_at).where(Cycle.checked_at.is_not(None))
    last = session.scalar(checked.order_by(Cycle.position.desc()).limit(1))
    start = clock.now() - WINDOW
    return max(start, last - _OVERLAP) if last else start
