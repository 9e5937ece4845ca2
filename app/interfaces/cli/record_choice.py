"""Which agents, or which record, a command means."""

from collections.abc import Callable, Iterable
from uuid import UUID

import click

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_agent

SHORTEST_PREFIX = 4

agent_option = click.option("--agent", metavar="NAME", help="Only this agent, by name or id.")


def agents_of(client: Client, project: Json, wanted: str | None = None) -> list[Json]:
    """All of them, also those that are gone from the code, unless one is wanted."""
    if wanted:
        return [choose_agent(client, project["id"], wanted)]
    return client.all(f"/api/projects/{project['id']}/agents", inactive=True)


def full_id(start: str, noun: str, known: Callable[[], Iterable[Json]], listed_by: str = "") -> str:
    try:
        return str(UUID(start))
    except ValueError:
        if len(start) < SHORTEST_PREFIX:
            raise InvalidInput(f"Give at least {SHORTEST_PREFIX} characters of its id.") from None
    fitting = [record["id"] for record in known() if record["id"].startswith(start.lower())]
    if not fitting:
        command = listed_by or f"ratchet {noun}s"
        raise NotFound(f"No {noun}'s id starts with {start}. `{command}` lists them.")
    if fitting[1:]:
        raise InvalidInput(f"Several ids start with {start}: {', '.join(fitting)}.")
    return str(fitting[0])


def issue_path(client: Client, issue: str) -> str:
    def known() -> list[Json]:
        routes = (f"/api/projects/{each['id']}/issues" for each in client.all("/api/projects"))
        return [each for route in routes for each in client.all(route)]

    return f"/api/issues/{full_id(issue, 'issue', known, 'ratchet issues --all')}"
