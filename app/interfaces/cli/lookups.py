"""Finds the record that a command means, from a name, a folder or the start of an id."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import UUID

import click

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json

_SHORTEST_PREFIX = 4
_WHOLE_ID = 36
_START_OF_AN_ID = re.compile(r"[0-9a-fA-F-]{4,31}")


def choose_project(client: Client, wanted: str | None, first_name: str | None = None) -> Json:
    """Return the project with that name, id or folder, or else the one that is meant here.

    With `first_name`, an install without projects gets one, named `wanted` or else `first_name`.
    """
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
    """Return the agent with that name or id, or else the one that the project suggests."""
    agents = client.all(f"{project_path(client, project)}/agents", inactive=bool(wanted))
    found = [agent for agent in agents if wanted in (None, agent["id"], agent["name"])]
    found = found if wanted else entry_agents(found)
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


def entry_agents(agents: list[Json]) -> list[Json]:
    """Return the agents at which a run starts. One whose system has most agents comes alone."""
    entries = [agent for agent in agents if agent["is_entry"]] or agents
    systems = [agent for agent in entries if len(_ids_in_system(agent)) > 1]
    ids = {agent["id"] for agent in agents}
    is_main = len(systems) == 1 and len(_ids_in_system(systems[0]) & ids) > len(ids) / 2
    return systems if is_main else entries


def _ids_in_system(agent: Json) -> set[str]:
    nodes = agent["system"]["nodes"] if agent["system"] else []
    return {node["agent_id"] for node in nodes if node["agent_id"]}


def _in_folder(projects: list[Json], folder: Path) -> list[Json]:
    return [one for one in projects if one["path"] == str(folder)]


def agents_of(client: Client, project: Json, wanted: str | None = None) -> list[Json]:
    """Return the wanted agent, or else all, also those that are gone from the code."""
    if wanted:
        return [choose_agent(client, project["id"], wanted)]
    return client.all(f"/api/projects/{project['id']}/agents", inactive=True)


def full_id(start: str, noun: str, known: Iterable[Json], listed_by: str = "") -> str:
    """Return the one id that begins with `start`. A whole id leaves `known` unread."""
    listing = f"`{listed_by or f'ratchet {noun}s'}` lists them."
    try:
        return str(UUID(start))
    except ValueError:
        if len(start) < _SHORTEST_PREFIX:
            raise InvalidInput(
                f"Give at least {_SHORTEST_PREFIX} characters of the {noun}'s id. {listing}"
            ) from None
    fitting = [record["id"] for record in known if record["id"].startswith(start.lower())]
    if not fitting:
        raise NotFound(f"No {noun}'s id starts with {start}. {listing}")
    if fitting[1:]:
        raise InvalidInput(f"Several ids start with {start}: {', '.join(fitting)}.")
    return str(fitting[0])


def project_path(client: Client, wanted: str | None) -> str:
    """Return the API path of a project."""
    return f"/api/projects/{choose_project(client, wanted)['id']}"


def agent_path(client: Client, project: str | None, wanted: str | None) -> str:
    """Return the API path of an agent."""
    return f"/api/agents/{choose_agent(client, project, wanted)['id']}"


def find_issue(client: Client, start: str) -> str:
    """Return the id of an issue."""
    return full_id(start, "issue", _of_all_projects(client, "issues"), "ratchet issues --all")


class TaskId(click.types.UUIDParameterType):
    """A parameter that is a task's id, or the start of one."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> UUID:
        """Return the whole id."""
        if isinstance(value, str) and _START_OF_AN_ID.fullmatch(value):
            value = full_id(value, "task", Client.connect().all("/api/tasks", limit=1000))
        return super().convert(value, param, ctx)


def find_lesson(client: Client, start: str) -> str:
    """Return the id of a lesson."""
    return full_id(start, "lesson", _of_all_projects(client, "lessons", state="all", limit=1000))


def find_check(client: Client, start: str) -> str:
    """Return the id of a regression check."""
    return full_id(start, "check", _of_all_agents(client, "checks"))


def find_improvement(client: Client, start: str) -> str:
    """Return the id of an improvement."""
    return full_id(start, "improvement", _of_all_agents(client, "improvements"))


def find_proposal(client: Client, wanted: str) -> str:
    """Return the id of a proposal."""
    wanted = wanted.strip().lower()
    if len(wanted) == _WHOLE_ID and wanted.replace("-", "").isalnum():
        return wanted
    ids = [
        it["id"] for it in client.all("/api/proposals") if wanted and it["id"].startswith(wanted)
    ]
    if not ids:
        raise NotFound(f"There is no proposal {wanted}. `ratchet proposals` lists them.")
    if len(ids) > 1:
        raise InvalidInput(f"Several proposals start with {wanted}. Give more of the id.")
    return str(ids[0])


def choose_dataset(client: Client, project: str | None, wanted: str) -> Json:
    """Return the newest version of the dataset with that name, or the one whose id begins so."""
    listed = client.all(f"{project_path(client, project)}/datasets", all_versions=True)
    found = [one for one in listed if one["name"] == wanted and one["is_newest"]][-1:] or [
        one for one in listed if one["id"].startswith(wanted)
    ]
    if len(found) != 1:
        problem = "are several datasets" if found else "is no dataset"
        raise NotFound(f"There {problem} {wanted}. `ratchet datasets list` shows them.")
    return found[0]


def connections_in(client: Client, project: str | None) -> list[Json]:
    """Return the connections of a project, or of all projects."""
    projects = [choose_project(client, project)] if project else client.all("/api/projects")
    paths = [f"/api/projects/{one['id']}/connections" for one in projects]
    return [connection for path in paths for connection in client.all(path)]


def choose_connection(client: Client, name: str, project: str | None) -> Json:
    """Return the connection with that name or id."""
    found = [one for one in connections_in(client, project) if name in (one["id"], one["name"])]
    if len(found) > 1:
        project_id = choose_project(client, project)["id"]
        found = [one for one in found if one["project_id"] == project_id]
    if not found:
        raise NotFound(f"There is no connection {name}. `ratchet connections list` shows them.")
    return found[0]


def choose_monitor(client: Client, wanted: str | None) -> Json:
    """Return the monitor of the agent with that name, or the one whose id begins so."""
    known = client.all("/api/monitors")
    found = [each for each in known if wanted in (None, each["agent_name"])]
    if not found and wanted and len(wanted) >= _SHORTEST_PREFIX:
        found = [each for each in known if each["id"].startswith(wanted.lower())]
    if len(found) == 1:
        return found[0]
    if not found:
        which = f"no monitor {wanted}" if wanted else "no monitor yet"
        raise NotFound(f"There is {which}. `ratchet monitors add` starts one.")
    listed = "".join(
        f"\n  {each['id']}  {each['agent_name']} in {each['environment']}" for each in found[:20]
    )
    raise InvalidInput(f"Name one of these monitors by its id:{listed}")


def choose_channel(client: Client, name: str) -> Json:
    """Return the notification channel with that name, id or kind."""
    listed = client.all("/api/notification-channels")
    found = [one for one in listed if name in (one["id"], one["name"])]
    found = found or [one for one in listed if one["kind"] == name]
    if len(found) != 1:
        raise NotFound(f"No single channel is called {name}. See `ratchet notifications list`.")
    return found[0]


def escaped_slug(agent: str) -> str:
    """Return an agent's slug as a part of a URL."""
    if not any(character.isalnum() for character in agent):
        raise InvalidInput("An agent's name needs a letter or a digit.")
    # A slug has a dash where its name has a slash.
    return quote(agent.replace("/", "-"), safe="")


def _of_all_projects(client: Client, collection: str, **query: Any) -> Iterator[Json]:
    for project in client.all("/api/projects"):
        yield from client.all(f"/api/projects/{project['id']}/{collection}", **query)


def _of_all_agents(client: Client, collection: str) -> Iterator[Json]:
    for agent in _of_all_projects(client, "agents", inactive=True):
        yield from client.all(f"/api/agents/{agent['id']}/{collection}")
