"""Finds agents by slug. Agents come from many places, so each gets its slug when one is needed."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import InvalidInput
from app.core.locks import Lock, hold
from app.core.text import normalise
from app.domain.agents import Agent, AgentOrigin
from app.domain.projects import Project
from app.domain.prompts.models import RegisteredAgent
from app.domain.traces import Selector

# With a project's prefix, it still fits in a trace's label.
_LONGEST_STEM = 120
_LONGEST_PREFIX = 60


def slugify(name: str) -> str:
    """Return a name as a slug, which is empty for a name without a letter or a digit."""
    return re.sub(r"[^\w.-]+", "-", normalise(name)).strip("-.")


def registered_agent(session: Session, agent_id: UUID) -> RegisteredAgent:
    """Return an agent with its slug, which is assigned now if it has none."""
    if registered := session.get(RegisteredAgent, agent_id):
        return registered
    assign_slugs(session)
    return session.get_one(RegisteredAgent, Agent.get(session, agent_id).id)


def find_agent(session: Session, name: str, project_id: UUID | None) -> RegisteredAgent | None:
    """Return the agent of that name, or None. Without a project, all are searched."""
    return find_agents(session, [name], project_id).get(name)


def find_agents(
    session: Session, names: Collection[str], project_id: UUID | None
) -> dict[str, RegisteredAgent]:
    """Return the agents that exist, by the name given.

    Within a project, a slug's prefix may be left out.
    """
    found = _find(session, names, project_id)
    if any(name not in found for name in names):
        assign_slugs(session)
        return _find(session, names, project_id)
    return found


def find_or_add_agents(
    session: Session, names: Collection[str], project_id: UUID
) -> dict[str, RegisteredAgent]:
    """Return agents by the name given, adding those that do not exist.

    A new agent's selector is the service of its name.
    """
    if not all(map(slugify, names)):
        raise InvalidInput("An agent's name needs a letter or a digit.")
    hold(session, Lock.NAMING)
    # The lock that a scan takes, which may be adding the same agents.
    Project.get(session, project_id, lock=True)
    found = find_agents(session, names, project_id)
    missing = [name for name in names if name not in found]
    renamed = select(Agent).where(Agent.project_id == project_id, Agent.name.in_(missing))
    agents = {_stem(agent.name): agent for agent in session.scalars(renamed)}
    for name in missing:
        if _stem(name) not in agents:
            agents[_stem(name)] = _new_agent(project_id, name)
    session.add_all(agents.values())
    session.flush()
    assign_slugs(session)
    named = select(RegisteredAgent).where(
        RegisteredAgent.agent_id.in_([agent.id for agent in agents.values()])
    )
    registered_agents = {registered.agent_id: registered for registered in session.scalars(named)}
    return found | {name: registered_agents[agents[_stem(name)].id] for name in missing}


def mark_joined(session: Session, *registered_agents: RegisteredAgent) -> None:
    """Record that these agents now use the approval loop."""
    if new := [registered for registered in registered_agents if registered.joined_at is None]:
        # One batch at a time, or two that name the same agents could wait for each other.
        hold(session, Lock.NAMING)
        for registered in new:
            registered.joined_at = clock.now()
        session.flush()


def lock_prompt(session: Session, registered: RegisteredAgent) -> None:
    """Lock an agent's prompt versions and proposals until the commit."""
    mine = select(RegisteredAgent.agent_id).where(RegisteredAgent.agent_id == registered.agent_id)
    session.execute(mine.with_for_update(key_share=True))


def assign_slugs(session: Session) -> None:
    """Give a slug to each agent without one. Of two with one name, the older gets it plain."""
    unnamed = (
        select(Agent.id, Agent.name, Project.name)
        .join(Project)
        .where(~exists().where(RegisteredAgent.agent_id == Agent.id))
        .order_by(Agent.position)
    )
    if session.execute(unnamed.limit(1)).first() is None:
        return
    hold(session, Lock.NAMING)
    taken = set(session.scalars(select(RegisteredAgent.slug)))
    for agent_id, name, project in session.execute(unnamed).all():
        stem = _stem(name) or "agent"
        taken.add(slug := next(each for each in _choices(stem, project) if each not in taken))
        session.add(RegisteredAgent(agent_id=agent_id, slug=slug, stem=stem))
    session.flush()


def _find(
    session: Session, names: Collection[str], project_id: UUID | None
) -> dict[str, RegisteredAgent]:
    spellings = {name: (slugify(name), _stem(name)) for name in names}
    wanted = {spelling for both in spellings.values() for spelling in both}
    query = select(RegisteredAgent).where(RegisteredAgent.slug.in_(wanted))
    if project_id:
        is_named = RegisteredAgent.slug.in_(wanted) | RegisteredAgent.stem.in_(wanted)
        query = select(RegisteredAgent).where(
            is_named, RegisteredAgent.agent.has(project_id=project_id)
        )
    registered_agents = session.scalars(query.order_by(RegisteredAgent.slug.desc())).all()
    known = {registered.stem: registered for registered in registered_agents if project_id}
    known |= {registered.slug: registered for registered in registered_agents}
    found = {name: known.get(slug) or known.get(stem) for name, (slug, stem) in spellings.items()}
    return {
        name: session.get_one(RegisteredAgent, each.agent.joined_id or each.agent_id)
        for name, each in found.items()
        if each
    }


def _new_agent(project_id: UUID, name: str) -> Agent:
    return Agent(
        project_id=project_id,
        name=name,
        origin=AgentOrigin.HAND,
        selector=Selector(service=name),
        selector_confirmed=True,
        edited=["name", "selector"],
    )


def _stem(name: str) -> str:
    return slugify(slugify(name)[:_LONGEST_STEM])


def _choices(stem: str, project: str) -> Iterator[str]:
    yield stem
    prefixed = f"{slugify(project)[:_LONGEST_PREFIX] or 'project'}-{stem}"
    yield prefixed
    yield from (f"{prefixed}-{number}" for number in count(2))
