"""Detect agents: reads the project's committed code, and brings its agents up to date."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.agents import scan_source, store_agents
from app.domain.projects import BaseCommit, Project, ProjectSource, take_base
from app.domain.tasks import DetectInput, TaskRun
from schemas.task_results import DetectResult, SkippedFile


def run(task: TaskRun[DetectInput]) -> DetectResult:
    """Scan the project, and store the agents that it has."""
    return detect_agents(task, task.input.project_id)


def detect_agents(task: TaskRun, project_id: UUID) -> DetectResult:
    """Detect a project's agents, as steps of any kind of task."""
    task.report("Detecting agents")
    source = open_source(task, project_id)

    def scan_and_store(session: Session) -> DetectResult:
        found = scan_source(source)
        agents = store_agents(session, source, found.agents)
        return DetectResult(
            agent_ids=[agent.id for agent in agents if agent.active],
            skipped=[SkippedFile(each.path, each.reason) for each in found.skipped],
            revision=source.base.revision,
            notes=source.base.notes,
        )

    return task.step("detect", scan_and_store, DetectResult)


def open_source(task: TaskRun, project_id: UUID) -> ProjectSource:
    """Return the project's files at the commit that the task works from."""
    with transaction() as session:
        project = Project.get(session, project_id)
    base = task.step("base", lambda _: take_base(project, task.processes), BaseCommit)
    return ProjectSource(project, base, task.processes)
