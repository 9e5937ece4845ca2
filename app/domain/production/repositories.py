from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain.projects import Project, mirror_folder
from app.integrations.git import Remote, RevisionResolver


def revisions_of(session: Session, project_id: UUID) -> RevisionResolver:
    """The user's repository knows what was merged, and the mirror what was tested."""
    project = Project.get(session, project_id)
    folders = [
        Path(project.path) if project.path else None,
        Remote.parse(project.git_url).local_folder if project.git_url else None,
        mirror_folder(project),
    ]
    return RevisionResolver([folder for folder in folders if folder and folder.is_dir()])
