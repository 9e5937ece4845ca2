"""Finds agents by slug. Agents come from many places, so each gets its slug when one is needed."""

import re
from collections.abc import Iterator
from itertools import count
from uuid import UUID

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import InvalidInput
from app.core.text import normalise
from app.domain.agents.bindings import add_agent
from app.domain.agents.models import Agent
from app.domain.projects.models import Project
from app.domain.prompts.models import Member

_NAMING_LOCK = 0x7261_7463_6865_7432
# With a project's prefix, it still fits in a trace's label.
_LONGEST_STEM = 120
_LONGEST_PREFIX = 60


def slugify(name: str) -> str:
    """Empty for a name without a letter or a digit."""
    return re.sub(r"[^\w.-]+", "-", normalise(name)).strip("-.")


def slug_of(session: Session, agent_id: UUID) -> str:
    return member_of(session, agent_id).slug


def member_of(session: Session, agent_id: UUID) -> Member:
    if member := session.get(Member, agent_id):
        return member
    name_all(session)
    return session.get_one(Member, Agent.get(session, agent_id).id)


def find_agent(session: Session, name: str, project_id: UUID | None) -> Member | None:
    """Within a project, the slug's prefix may be left out."""
    if member := _find(session, name, project_id):
        return member
    name_all(session)
    return _find(session, name, project_id)


def find_or_add_agent(session: Session, name: str, project_id: UUID) -> Member:
    """A new agent's traces are those of the service of its name."""
    if not slugify(name):
        raise InvalidInput("An agent's name needs a letter or a digit.")
    lock_naming(session)
    if member := find_agent(session, name, project_id):
        return member
    renamed = select(Agent).where(Agent.project_id == project_id, Agent.name == name)
    binding = {"name": name, "selector": {"service": name}}
    agent = session.scalar(renamed) or add_agent(session, project_id, binding)
    return member_of(session, agent.id)


def join(session: Session, member: Member) -> None:
    """Notes that the agent uses the loop."""
    if member.joined_at is None:
        # One at a time, or two batches that name the same agents could wait for each other.
        lock_naming(session)
        member.joined_at = clock.now()
        session.flush()


def lock_member(session: Session, member: Member) -> None:
    mine = select(Member.agent_id).where(Member.agent_id == member.agent_id)
    session.execute(mine.with_for_update(key_share=True))


def name_all(session: Session) -> None:
    """Gives a slug to each agent without one. Of two namesakes, the older keeps the plain one."""
    unnamed = (
        select(Agent.id, Agent.name, Project.name)
        .join(Project)
        .where(~exists().where(Member.agent_id == Agent.id))
        .order_by(Agent.position)
    )
    if session.execute(unnamed.limit(1)).first() is None:
        return
    lock_naming(session)
    for agent_id, name, project in session.execute(unnamed).all():
        stem = _stem(name) or "agent"
        slug = next(each for each in _choices(stem, project) if _is_free(session, each))
        session.add(Member(agent_id=agent_id, slug=slug, stem=stem))
    session.flush()


def _find(session: Session, name: str, project_id: UUID | None) -> Member | None:
    slug, stem = slugify(name), _stem(name)
    if project_id is None:
        query = select(Member).where(Member.slug.in_([slug, stem]))
    else:
        is_named = (Member.slug == slug) | (Member.stem == stem)
        query = select(Member).where(is_named, Member.agent.has(project_id=project_id))
    return session.scalar(query.order_by(Member.slug != slug, Member.slug).limit(1))


def _stem(name: str) -> str:
    return slugify(slugify(name)[:_LONGEST_STEM])


def _choices(stem: str, project: str) -> Iterator[str]:
    yield stem
    prefixed = f"{slugify(project)[:_LONGEST_PREFIX] or 'project'}-{stem}"
    yield prefixed
    yield from (f"{prefixed}-{number}" for number in count(2))


def _is_free(session: Session, slug: str) -> bool:
    return not session.scalar(select(exists().where(Member.slug == slug)))


def lock_naming(session: Session) -> None:
    session.execute(select(func.pg_advisory_xact_lock(_NAMING_LOCK)))
