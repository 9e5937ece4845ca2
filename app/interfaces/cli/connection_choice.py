"""Which connection or provider a command means, and the keys for it."""

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project
from app.interfaces.cli.variables import variable_or_asked


def connections_in(client: Client, project: str | None) -> list[Json]:
    """Without a project, those of all."""
    projects = [choose_project(client, project)] if project else client.all("/api/projects")
    paths = [f"/api/projects/{one['id']}/connections" for one in projects]
    return [connection for path in paths for connection in client.all(path)]


def choose_connection(client: Client, name: str, project: str | None) -> Json:
    found = [one for one in connections_in(client, project) if name in (one["id"], one["name"])]
    if len(found) > 1:
        project_id = choose_project(client, project)["id"]
        found = [one for one in found if one["project_id"] == project_id]
    if not found:
        raise NotFound(f"There is no connection {name}. `ratchet connections list` shows them.")
    return found[0]


def choose_provider(client: Client, name: str) -> Json:
    providers = {provider["name"]: provider for provider in client.all("/api/providers")}
    if name.lower() not in providers:
        raise InvalidInput(f"The provider must be one of: {', '.join(providers)}.")
    return providers[name.lower()]


def credentials_for(provider: Json) -> dict[str, str]:
    return {
        each["name"]: variable_or_asked(each["variable"], each["required"])
        for each in provider["credentials"]
    }
