"""Which secrets a project has. Their values are never returned."""

from uuid import UUID

from app.core.database import Json
from app.core.errors import NotFound
from app.core.text import storable
from app.domain.agents import agents_of
from app.domain.projects import Project, Secret
from app.domain.secrets import secret_names
from app.operations.operation import Context, operation
from app.operations.paging import Page, page_at
from schemas.common import PageQuerySchema
from schemas.projects import SecretNamesSchema
from schemas.secrets import SecretPageSchema


@operation(
    "GET /api/projects/{project_id}/secrets", request=PageQuerySchema, reply=SecretPageSchema
)
def list_secrets(context: Context, project_id: UUID, limit: int, cursor: str | None) -> Page[Json]:
    """List the names of the variables that a project stores, or that its agents are granted."""
    stored = secret_names(context.session, Project.get(context.session, project_id).id)
    granted: dict[str, list[str]] = {name: [] for name in stored}
    for agent in agents_of(context.session, project_id):
        for name in agent.variables if agent.active else ():
            granted.setdefault(name, []).append(agent.name)
    items = [
        {"name": name, "is_stored": name in stored, "agents": agents}
        for name, agents in sorted(granted.items())
    ]
    return page_at(items, int(cursor or 0), limit)


@operation("POST /api/projects/{project_id}/secrets/{name}/remove", reply=SecretNamesSchema)
def remove_secret(context: Context, project_id: UUID, name: str) -> Json:
    """Delete a stored variable. The reply names those that are left."""
    project = Project.get(context.session, project_id)
    if (secret := context.session.get(Secret, (project.id, storable(name)))) is None:
        raise NotFound(f"{project.name} stores no secret {name}.")
    context.session.delete(secret)
    return {"names": secret_names(context.session, project.id)}
