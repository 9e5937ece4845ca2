"""Stores the versions of an agent's rubric, and says which one the next Go uses."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import Conflict
from app.domain.agents import Agent
from app.domain.rubrics.models import Rubric, RubricOrigin
from app.domain.rubrics.wording import rubric_text


def current_rubric(session: Session, agent_id: UUID) -> Rubric | None:
    """Return the newest rubric that a person edited, or else the newest that Go drafted."""
    versions = _versions(session, agent_id)
    origins = (RubricOrigin.EDITED, RubricOrigin.DRAFTED)
    return next((each for origin in origins for each in versions if each.origin is origin), None)


def edit_rubric(session: Session, agent_id: UUID, criteria: Sequence[str], author: str) -> Rubric:
    """Store a person's criteria as a new version. The same edit again returns the last one."""
    agent = Agent.get(session, agent_id, lock=True)
    if agent.declared.rubric:
        raise Conflict(f"The rubric of {agent.name} is in {CONFIG_FILE}. Change it there.")
    text, current = rubric_text(criteria), current_rubric(session, agent_id)
    if current and current.text == text and current.origin is RubricOrigin.EDITED:
        return current
    return _add(session, Rubric(agent_id=agent_id, text=text, origin=RubricOrigin.EDITED), author)


def record_rubric(
    session: Session, agent_id: UUID, text: str, judge: str, is_drafted: bool = False
) -> Rubric:
    """Return the version with this text and judge, which is added if there is none."""
    Agent.get(session, agent_id, lock=True)
    alike = [each for each in _versions(session, agent_id) if each.text == text]
    if found := next((each for each in alike if each.judge in (judge, None)), None):
        found.judge = judge
        return found
    origin, author = RubricOrigin.DRAFTED if is_drafted else RubricOrigin.GIVEN, None
    if (current := current_rubric(session, agent_id)) and current.text == text:
        origin, author = current.origin, current.author
    return _add(session, Rubric(agent_id=agent_id, text=text, judge=judge, origin=origin), author)


def _add(session: Session, rubric: Rubric, author: str | None) -> Rubric:
    rubric.version, rubric.author = len(_versions(session, rubric.agent_id)) + 1, author
    session.add(rubric)
    session.flush()
    return rubric


def _versions(session: Session, agent_id: UUID) -> Sequence[Rubric]:
    of_agent = select(Rubric).filter_by(agent_id=agent_id)
    return session.scalars(of_agent.order_by(Rubric.version.desc())).all()
