"""Detect agents: reads the project's committed code, and brings its agents up to date."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.domain.agents.detection import scan_source, store_agents
from app.domain.projects.models import Project
from app.domain.projects.sources import Base, Source, take_base
from app.domain.tasks.run import TaskRun


def run(task: TaskRun) -> Json:
    task.report("Detecting agents")
    source = open_source(task, UUID(task.input["project_id"]))

    def scan_and_store(session: Session) -> Json:
        found = scan_source(source)
        agents = store_agents(session, source, found.agents)
        return {
            "agent_ids": [str(agent.id) for agent in agents if agent.active],
            "skipped": [asdict(skipped) for skipped in found.skipped],
            "revision": source.base.revision,
            "notes": source.base.notes,
        }

    return task.step("detect", scan_and_store)


def open_source(task: TaskRun, project_id: UUID) -> Source:
    with transaction() as session:
        project = Project.get(session, project_id)
    base = task.step("base", lambda _: asdict(take_base(project, task.processes)))
    return Source(project, Base(**base), task.processes)
