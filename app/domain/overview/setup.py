"""How far a new install is on the way to its first Go."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.agents import Agent
from app.domain.overview.model_in_force import model_in_force
from app.domain.preferences import Preferences
from app.domain.projects import Project
from app.domain.tasks import DETECT, FIX, OPTIMIZE, Task

_AGENTS_OFFERED = 5


def setup(session: Session) -> Json:
    """As in SetupSchema. It follows the newest project that has code."""
    has_code = Project.path.is_not(None) | Project.git_url.is_not(None)
    project = session.scalar(
        select(Project).where(has_code).order_by(Project.position.desc()).limit(1)
    )
    found = select(Agent).filter_by(project_id=project and project.id).where(Agent.active)
    agents = session.scalars(found.order_by(Agent.position).limit(_AGENTS_OFFERED)).all()
    started = select(Task.id).where(Task.kind.in_((OPTIMIZE.kind, FIX.kind))).limit(1)
    return {
        "is_done": bool(Preferences.read(session).setup_dismissed_at or session.scalar(started)),
        "project": project,
        "detection": project and last_detection(session, project.id),
        "agents": agents,
        "model": model_in_force(session),
    }


def last_detection(session: Session, project_id: UUID) -> Task | None:
    of_project = Task.input["project_id"].as_string() == str(project_id)
    newest = select(Task).where(Task.kind == DETECT.kind, of_project).order_by(Task.position.desc())
    return session.scalar(newest.limit(1))
