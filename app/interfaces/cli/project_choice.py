"""Which project and agent a command means."""

from pathlib import Path

import click

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json

project_option = click.option(
    "--project",
    metavar="PROJECT",
    help="A project's name, id or folder. Not needed in its folder, or if it is the only one.",
)


def choose_project(client: Client, wanted: str | None, first_name: str | None = None) -> Json:
    """With a `first_name`, an install without projects gets one, named as wanted or else that."""
    projects = client.all("/api/projects")
    if not projects and first_name:
        return client.post("/api/projects", {"name": wanted or first_name})
    if not projects:
        raise NotFound("There is no project yet. `ratchet traces import FILE` makes one.")
    if wanted:
        found = [one for one in projects if wanted in (one["id"], one["name"])]
        found = found or _in_folder(projects, Path(wanted).resolve())
    else:
        nearest = (_in_folder(projects, folder) for folder in (Path.cwd(), *Path.cwd().parents))
        found = next(filter(None, nearest), projects)
    if len(found) == 1:
        return found[0]
    listed = "".join(f"\n  {one['id']}  {one['name']}" for one in (found or projects)[:20])
    if not found:
        raise NotFound(f"There is no project {wanted}. There are:{listed}")
    raise InvalidInput(f"Choose one of these projects with --project:{listed}")


def choose_agent(client: Client, project: str | None, wanted: str | None) -> Json:
    """By name or id. Without either, the project's only active one."""
    route = f"/api/projects/{choose_project(client, project)['id']}/agents"
    agents = client.all(route, inactive=bool(wanted))
    found = [agent for agent in agents if wanted in (None, agent["id"], agent["name"])]
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(agent["name"] for agent in found[:20])
        raise InvalidInput(f"The project has several agents. Name one of them: {names}.")
    if wanted:
        raise NotFound(
            f"There is no agent {wanted}. `ratchet agents list --all` shows those there are."
        )
    raise NotFound("The project has no agent yet. `ratchet agents detect` finds them.")


def _in_folder(projects: list[Json], folder: Path) -> list[Json]:
    return [one for one in projects if one["path"] == str(folder)]
