"""Finds the commit that a person names."""

from app.core.errors import InvalidInput
from app.core.processes import Processes
from app.domain.projects.models import Project
from app.domain.projects.registry import folder_of, remote_of
from app.domain.projects.sources import BaseCommit, take_base
from app.integrations.git import commit_of, find_checkout


def base_at(project: Project, name: str, processes: Processes) -> BaseCommit:
    """HEAD is what Go would work from: also a folder's snapshot, or the ref that a URL follows."""
    if name == "HEAD":
        return take_base(project, processes)
    if remote := remote_of(project):
        remote.at(name).check()
        at_name = Project(
            id=project.id,
            git_url=project.git_url,
            encrypted_credentials=project.encrypted_credentials,
            git_ref=name,
        )
        return take_base(at_name, processes)
    folder = folder_of(project)
    if (checkout := find_checkout(folder)) is None:
        raise InvalidInput(f"{folder} is not in a git commit, so it has no revision but HEAD.")
    if (revision := commit_of(checkout.top, name)) is None:
        raise InvalidInput(
            f"{checkout.top} has no branch, tag or commit {name}. A shallow clone must fetch it."
        )
    return BaseCommit(revision, checkout.prefix, False, [])
