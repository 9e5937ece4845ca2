"""The project that pushed evidence goes to."""

from uuid import UUID

from sqlalchemy import Text, bindparam, cast, func, or_, select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput, NotFound
from app.core.locks import Lock, hold
from app.core.text import shorten, storable
from app.domain.access import Caller
from app.domain.projects import Project

PROJECT_HEADER = "X-Ratchet-Project"
# Built once, since every push runs one of them.
_ANY = select(Project.id).limit(2)
_NAMED = _ANY.where(
    or_(Project.name == bindparam("name"), cast(Project.id, Text) == func.lower(bindparam("name")))
)


def choose_project(
    session: Session, caller: Caller, named: str | None, first_name: str | None
) -> UUID:
    """Return the key's project, the one that is named by id or name, or the only one.

    With a `first_name`, an install without projects gets one, which has the name that was asked
    for, or else that one.
    """
    if caller.project_id and not named:
        return caller.project_id
    named = storable(named)
    query, asked = (_NAMED, {"name": named}) if named else (_ANY, {})
    if caller.project_id:
        own = session.scalar(query.where(Project.id == caller.project_id), asked)
        # Without saying whether the other project exists.
        caller.require_project(own or UUID(int=0))
        return caller.project_id
    found = session.connection().scalars(query, asked).all()
    if not found and first_name and not _is_id(named):
        _add_first_project(session, named or first_name)
        found = session.scalars(query, asked).all()
    if not found:
        raise NotFound(f"There is no project {named}. Check {PROJECT_HEADER}, or add the project.")
    if len(found) > 1:
        raise InvalidInput(
            f"There are several projects{f' named {named}' if named else ''}. Send the id of one "
            f"as {PROJECT_HEADER}, or use an agent key."
        )
    return found[0]


def _add_first_project(session: Session, name: str) -> None:
    # Simultaneous first requests must not make a project each.
    hold(session, Lock.FIRST_PROJECT)
    if session.scalar(select(Project.id).limit(1)) is None:
        session.add(Project(name=shorten(storable(name), 200)))
        session.flush()


def _is_id(named: str | None) -> bool:
    try:
        UUID(named or "")
    except ValueError:
        return False
    return True
