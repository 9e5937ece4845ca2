"""Brings a project's agents up to date with its code."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.domain.agents.models import Agent, Origin
from app.domain.projects.models import Project
from app.domain.projects.sources import Source
from app.scanner.config import CONFIG_FILE
from app.scanner.found import FoundAgent, Scan
from app.scanner.scan import scan


def scan_source(source: Source) -> Scan:
    with source.worktree(source.base.revision) as folder:
        try:
            return scan(folder)
        except InvalidInput as error:
            raise InvalidInput(" ".join([str(error), *source.base.notes])) from None


def store_agents(session: Session, project_id: UUID, found: list[FoundAgent]) -> list[Agent]:
    """An agent keeps its id for as long as it keeps its name."""
    Project.get(session, project_id, lock=True)
    stored = session.scalars(select(Agent).where(Agent.project_id == project_id))
    known = {agent.name: agent for agent in stored}
    current = []
    for site in found:
        agent = known.pop(site.name, None) or Agent(project_id=project_id, name=site.name)
        agent.present, agent.framework, agent.model = True, site.framework, site.model
        agent.path, agent.line = site.path, site.line
        agent.prompt_paths = [prompt.path for prompt in site.prompts]
        agent.owned_paths = sorted({site.path, *agent.prompt_paths} - {CONFIG_FILE})
        agent.config = asdict(site.config) if site.config else None
        current.append(agent)
    for vanished in known.values():
        vanished.present = vanished.origin is not Origin.CODE
    session.add_all(current)
    session.flush()
    return current
