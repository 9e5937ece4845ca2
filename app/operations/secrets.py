"""Which secrets a project has, and which agents get them. Their values are never returned."""

from uuid import UUID

from app.core.database import Json
from app.core.errors import NotFound
from app.core.text import storable
from app.domain import drafting
from app.domain.agents import Agent, agents_of
from app.domain.drafting import grants_of, needed_secrets
from app.domain.projects import Project, Secret
from app.domain.secrets import secret_names
from app.operations.operation import Context, operation
from app.operations.paging import Page, page_at
from schemas.common import PageQuerySchema
from schemas.projects import SecretNamesSchema
from schemas.secrets import GrantedNamesSchema, GrantRequestSchema, SecretPageSchema


@operation(
    "GET /api/projects/{project_id}/secrets", request=PageQuerySchema, reply=SecretPageSchema
)
def list_secrets(context: Context, project_id: UUID, limit: int, cursor: str | None) -> Page[Json]:
    """List the names of the variables that a project stores, or that its agents are granted."""
    stored = secret_names(context.session, Project.get(context.session, project_id).id)
    granted: dict[str, list[Json]] = {name: [] for name in stored}
    needed: set[str] = set()
    for agent in agents_of(context.session, project_id):
        its = grants_of(context.session, agent) if agent.active else {}
        needed.update(needed_secrets(context.session, agent, its))
        for name, origin in its.items():
            grant = {"agent_id": agent.id, "agent": agent.name, "origin": origin}
            granted.setdefault(name, []).append(grant)
    items = [
        {
            "name": name,
            "is_stored": name in stored,
            "is_optional": name not in stored and name not in needed,
            "agents": [grant["agent"] for grant in grants],
            "grants": grants,
        }
        for name, grants in sorted(granted.items())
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


@operation(
    "POST /api/agents/{agent_id}/grant", request=GrantRequestSchema, reply=GrantedNamesSchema
)
def grant_secret(context: Context, agent_id: UUID, name: str) -> Json:
    """Give an agent one of the project's secrets whenever Ratchet runs it."""
    drafting.grant_secrets(context.session, agent_id, [name])
    return _granted_names(context, agent_id)


@operation(
    "POST /api/agents/{agent_id}/revoke", request=GrantRequestSchema, reply=GrantedNamesSchema
)
def revoke_secret(context: Context, agent_id: UUID, name: str) -> Json:
    """Keep a secret from an agent, however it was granted. Its value stays stored.

    A task that is running keeps it until it stops.
    """
    drafting.revoke_secret(context.session, agent_id, name)
    return _granted_names(context, agent_id)


def _granted_names(context: Context, agent_id: UUID) -> Json:
    return {"names": sorted(grants_of(context.session, Agent.get(context.session, agent_id)))}
