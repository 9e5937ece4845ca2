"""Adds projects, and finds their folders and remotes."""

import os
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.core.encryption import decrypt, encrypt
from app.core.errors import FolderAway, InvalidInput
from app.core.folders import existing_folder
from app.core.next_steps import NextStep
from app.core.settings import settings
from app.core.short_ids import is_short_hash, only_match
from app.domain.projects.models import Project
from app.integrations.git import Remote, RevisionResolver


def add_local_project(session: Session, path: str | None, name: str | None) -> Project:
    """Return the project of a folder, or a new one without code if there is no path.

    A folder is one project however often it is added, so that its holdout count is kept.
    """
    if path is None:
        project = Project(name=name)
        session.add(project)
        session.flush()
        return project
    folder = _allowed_folder(Path(path))
    _attach_code(session, name, Project.path, str(folder))
    row = insert(Project).values(name=name or folder.name, path=str(folder))
    session.execute(row.on_conflict_do_nothing())
    return session.scalars(select(Project).where(Project.path == str(folder))).one()


def add_remote_project(session: Session, url: str, ref: str | None, name: str | None) -> Project:
    """Return the project of a git URL. Adding it again replaces the credentials and ref given."""
    remote = Remote.parse(url, ref)
    if folder := remote.local_folder:
        _allowed_folder(folder)
    same_url = select(Project).where(Project.git_url == remote.url)
    if (
        not remote.credentials
        and (known := session.scalar(same_url))
        and (stored := remote_of(known))
    ):
        remote = stored.at(ref or stored.ref)
    remote.check()
    _attach_code(session, name, Project.git_url, remote.url)
    row = insert(Project).values(
        name=name or remote.name,
        git_url=remote.url,
        git_ref=ref,
        encrypted_credentials=remote.credentials and encrypt(remote.credentials),
    )
    renewed = {
        "git_ref": func.coalesce(row.excluded.git_ref, Project.git_ref),
        "encrypted_credentials": row.excluded.encrypted_credentials,
    }
    session.execute(row.on_conflict_do_update(index_elements=["git_url"], set_=renewed))
    return session.scalars(same_url.execution_options(populate_existing=True)).one()


def mirror_folder(project: Project) -> Path:
    """Return the folder of Ratchet's bare mirror of a project."""
    return settings().home / "mirrors" / f"{project.id}.git"


def whole_commit(repository: Path, name: str) -> str:
    """Return the whole hash for a short one that a repository knows, or else the name."""
    if not (is_short_hash(name) and repository.is_dir()):
        return name
    return only_match(name, RevisionResolver([repository]).commits_starting(name), "commit") or name


def follow_ref(project: Project, ref: str | None) -> None:
    """Make a project from a URL follow another branch, tag or commit."""
    if (remote := remote_of(project)) is None:
        raise InvalidInput(f"{project.name} is not from a git URL, so it takes no `git_ref`.")
    ref = ref and whole_commit(mirror_folder(project), ref)
    remote.at(ref).check()
    project.git_ref = ref


def remote_of(project: Project) -> Remote | None:
    """Return the project's remote with its credentials, or None if it is not from a URL."""
    credentials = project.encrypted_credentials and decrypt(project.encrypted_credentials)
    return Remote(project.git_url, credentials, project.git_ref) if project.git_url else None


def folder_of(project: Project) -> Path:
    """Return the project's folder. That of a project from a URL is empty."""
    if project.git_url:
        folder = settings().home / "remotes" / str(project.id)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    if project.path is None:
        raise InvalidInput(
            f"The project {project.name} has no code. "
            f"{NextStep.ADD_PROJECT.link('Add its folder or git URL')} under that name."
        )
    try:
        return existing_folder(Path(project.path))
    except InvalidInput:
        raise FolderAway(
            f"The folder of {project.name}, {project.path}, does not exist or cannot be read. "
            "Put it back."
        ) from None


def _attach_code(
    session: Session, name: str | None, column: InstrumentedAttribute[str | None], place: str
) -> None:
    """Give the code to the one project of this name that has none, so that it keeps its traces."""
    if not name or session.scalar(select(Project.id).where(column == place)):
        return
    codeless = select(Project).filter_by(name=name, path=None, git_url=None)
    namesakes = session.scalars(codeless.with_for_update(key_share=True)).all()
    if len(namesakes) == 1:
        setattr(namesakes[0], column.key, place)
        session.flush()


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
