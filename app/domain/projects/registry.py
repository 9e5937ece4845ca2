"""Adds projects."""

import os
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.core.settings import settings
from app.domain.projects.models import Project


def add_project(session: Session, path: str | None, name: str | None) -> Project:
    """A folder is one project, however often it is added, so its holdout count is kept."""
    if path is None:
        project = Project(name=name)
        session.add(project)
        session.flush()
        return project
    folder = _allowed_folder(Path(path))
    row = insert(Project).values(name=name or folder.name, path=str(folder))
    session.execute(row.on_conflict_do_nothing())
    return session.scalars(select(Project).where(Project.path == str(folder))).one()


def folder_of(project: Project) -> Path:
    if project.path is None:
        raise InvalidInput(f"The project {project.name} has no code. Add it with a `path`.")
    return existing_folder(Path(project.path))


def _allowed_folder(path: Path) -> Path:
    projects = settings().projects_dir
    if projects is None:
        if not path.is_absolute():
            raise InvalidInput(f"{path} is a relative path. Give the folder's absolute path.")
        return existing_folder(path)
    folder = Path(os.path.realpath(projects / path))
    if not folder.is_relative_to(projects):
        raise InvalidInput(
            f"{path} is outside RATCHET_PROJECTS_DIR. Move the project to {projects}."
        )
    return existing_folder(folder)
