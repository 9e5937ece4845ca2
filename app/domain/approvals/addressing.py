"""Which agent a request means by a slug."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.errors import InvalidInput, NotFound
from app.core.text import shorten, storable
from app.domain.access import Caller
from app.domain.prompts import RegisteredAgent, find_agent, find_agents, find_or_add_agents
from app.domain.traces import choose_project

_LONGEST_NAME = 200


def known_agent(
    session: Session, caller: Caller, project: str | None, name: str
) -> RegisteredAgent | None:
    return find_agent(session, name, _bound_project(session, caller, project, None))


def named_agent(
    session: Session, caller: Caller, project: str | None, name: str
) -> RegisteredAgent:
    if member := known_agent(session, caller, project, name):
        return member
    raise NotFound(
        f"There is no agent {shorten(storable(name), _LONGEST_NAME)}. Its first prompt or event "
        "creates it, and `ratchet prompts list` shows those that exist."
    )


def named_or_new_agents(
    session: Session, caller: Caller, project: str | None, names: Sequence[str]
) -> dict[str, RegisteredAgent]:
    """By the names given. New ones join the project that traces would go to."""
    if not names:
        return {}
    if any(len(name) > _LONGEST_NAME or name != storable(name) for name in names):
        raise InvalidInput(f"An agent's name has at most {_LONGEST_NAME} characters, and no NUL.")
    found = find_agents(session, names, _bound_project(session, caller, project, names[0]))
    if new := [name for name in names if name not in found]:
        found |= find_or_add_agents(session, new, choose_project(session, caller, project, new[0]))
    return found


def _bound_project(
    session: Session, caller: Caller, project: str | None, first_name: str | None
) -> UUID | None:
    """That of the key or the header. Without either, a slug is looked for in every project."""
    if caller.project_id or project:
        return choose_project(session, caller, project, first_name)
    return None
