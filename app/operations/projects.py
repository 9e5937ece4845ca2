"""Projects, and the secrets that their agents are granted."""

from typing import Any
from uuid import UUID

from app.domain.projects import Project, add_local_project, add_remote_project
from app.domain.secrets import secret_names, store_secrets
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.projects import (
    NewProjectSchema,
    ProjectPageSchema,
    ProjectSchema,
    SecretNamesSchema,
    SecretValuesSchema,
)


@operation("GET /api/projects", request=PageQuerySchema, reply=ProjectPageSchema)
def list_projects(context: Context, **paging: Any) -> Page[Project]:
    """List projects."""
    return page(context.session, Project, **paging)


@operation("POST /api/projects", request=NewProjectSchema, reply=ProjectSchema, status=201)
def add_project(
    context: Context, path: str | None, git_url: str | None, git_ref: str | None, name: str | None
) -> Project:
    """Add a project.

    A folder or URL that is already a project gives that project. With the `name` of a project that
    has no code, a new one becomes that project's code.
    """
    if git_url:
        return add_remote_project(context.session, git_url, git_ref, name)
    return add_local_project(context.session, path, name)


@operation("GET /api/projects/{project_id}", reply=ProjectSchema)
def get_project(context: Context, project_id: UUID) -> Project:
    """Show a project."""
    return Project.get(context.session, project_id)


@operation(
    "POST /api/projects/{project_id}/secrets", request=SecretValuesSchema, reply=SecretNamesSchema
)
def set_secrets(context: Context, project_id: UUID, values: dict[str, str]) -> dict[str, list[str]]:
    """Store variables for a project's agents.

    They are encrypted, and only their names are ever returned.
    """
    store_secrets(context.session, Project.get(context.session, project_id).id, values)
    return {"names": secret_names(context.session, project_id)}
