"""ratchet connections."""

import os
from typing import Any

import click

from app.core.errors import InvalidInput, RatchetError
from app.core.unknowns import without_none
from app.interfaces.cli import pull_report
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.connection_choice import (
    choose_connection,
    choose_provider,
    connections_in,
    credentials_for,
)
from app.interfaces.cli.following import follow
from app.interfaces.cli.option_groups import together
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.pull_options import pair, window_options
from app.interfaces.cli.report import conclude
from app.interfaces.cli.terminal import err, json_option, out, plain, print_items, print_json
from schemas.connections import DEFAULT_MAX_TRACES

name_argument = click.argument("name")
account_options = together(
    click.option("--name", "new_name", help="What to call the connection."),
    click.option("--url", help="Of the provider's API."),
    click.option("--source-project", metavar="NAME", help="The project at the provider."),
    click.option("--workspace", help="LangSmith's workspace id, or Braintrust's organization."),
    click.option("--overlap-minutes", type=int, metavar="N", help="How late data may arrive."),
)


@click.group()
def connections() -> None:
    """Pull traces from Langfuse, LangSmith, Phoenix or Braintrust."""


@connections.command()
@click.argument("provider_name", metavar="PROVIDER")
@account_options
@project_option
@json_option
def add(provider_name: str, project: str | None, as_json: bool, **account: Any) -> None:
    """Connect langfuse, langsmith, phoenix or braintrust. That collects nothing yet.

    The URL and the keys come from the variables that the provider's SDK reads, such as
    LANGSMITH_API_KEY. A key that is not set there is asked for.
    """
    client = Client.connect()
    provider = choose_provider(client, provider_name)
    if provider["needs_project"] and not account["source_project"]:
        raise InvalidInput(f"Name the {provider['title']} project to read, with --source-project.")
    # Keys from the environment belong to the host that it names.
    urls = (account["url"], *map(os.environ.get, provider["url_variables"]))
    account["url"] = next(filter(None, urls), None)
    body = {
        "provider": provider["name"],
        "credentials": credentials_for(provider),
        **_given(account),
    }
    chosen = choose_project(client, project, account["source_project"] or provider["name"])
    added = client.post(f"/api/projects/{chosen['id']}/connections", body)
    _show(added, as_json)
    err.print(plain(f"Nothing is collected yet. Next: {pull_report.command('test', added)}"))


@connections.command()
@name_argument
@account_options
@click.option("--credentials", is_flag=True, help="Take new keys, as `add` does.")
@project_option
@json_option
def change(
    name: str, credentials: bool, project: str | None, as_json: bool, **account: Any
) -> None:
    """Change a connection. A new URL needs --credentials too."""
    client = Client.connect()
    connection, body = choose_connection(client, name, project), _given(account)
    if credentials:
        body["credentials"] = credentials_for(choose_provider(client, connection["provider"]))
    if body.get("workspace") == "":
        body["workspace"] = None
    _show(client.post(f"/api/connections/{connection['id']}", body), as_json)


@connections.command("list")
@project_option
@json_option
def list_connections(project: str | None, as_json: bool) -> None:
    """List connections, each with its latest pull."""
    client = Client.connect()
    listed = connections_in(client, project)
    if as_json:
        print_items(listed)
        return
    for connection in listed:
        _show(connection, as_json)
        latest = client.get(f"/api/connections/{connection['id']}/acquisitions", limit=1)["items"]
        out.print(plain(f"  {pull_report.summary(latest[0]) if latest else 'Never pulled.'}"))
    if not listed:
        out.print("There are no connections yet. `ratchet connections add` makes one.")


@connections.command()
@name_argument
@project_option
@json_option
def test(name: str, project: str | None, as_json: bool) -> None:
    """Check that a connection can read traces."""
    client = Client.connect()
    trial = client.post(f"/api/connections/{choose_connection(client, name, project)['id']}/test")
    if as_json:
        print_json(trial)
    if not trial["ok"]:
        raise RatchetError(trial["message"])
    if not as_json:
        out.print(plain(f"{trial['message']} (API: {trial['api']})"))


@connections.command()
@name_argument
@click.option("--service", help="Only traces of this service.")
@click.option("--root-name", help="Only traces whose root span has this name.")
@click.option("--agent", help="Only traces in which a span names this agent.")
@click.option(
    "--attribute",
    "attributes",
    type=pair,
    multiple=True,
    metavar="KEY=VALUE",
    help="Only traces whose root has it.",
)
@window_options
@click.option("--max-traces", type=click.IntRange(1, 100), default=20, show_default=True)
@project_option
@json_option
def preview(name: str, project: str | None, as_json: bool, **options: Any) -> None:
    """Show which of the provider's newest traces a selector picks. Nothing is stored."""
    selector = {field: options.pop(field) for field in ("service", "agent")}
    selector.update(
        name=options.pop("root_name"), attributes=dict(options.pop("attributes")) or None
    )
    client = Client.connect()
    path = f"/api/connections/{choose_connection(client, name, project)['id']}/preview"
    found = client.post(path, _given(options | {"selector": _given(selector) or None}))
    if as_json:
        print_json(found)
    else:
        pull_report.show_preview(found)
    if found["failure"]:
        raise RatchetError(found["failure"])


@connections.command()
@name_argument
@window_options
@click.option(
    "--max-traces", type=click.IntRange(min=1), default=DEFAULT_MAX_TRACES, show_default=True
)
@click.option("--auto-resume", is_flag=True, help="Go on by itself if its worker dies.")
@project_option
@json_option
def pull(name: str, project: str | None, as_json: bool, **options: Any) -> None:
    """Store a window's traces, newest first.

    Without a window it completes the last one, or else pulls what is new since then, or else the
    past 7 days.
    """
    client = Client.connect()
    connection = choose_connection(client, name, project)
    started = client.post(f"/api/connections/{connection['id']}/pull", _given(options))
    task = follow(client, started)
    conclude(client, task, as_json)
    acquisition = task["result"]["acquisition"]
    if not as_json:
        pull_report.show_acquisition(acquisition, connection)
    if acquisition["stop"] not in (None, "limit"):
        raise RatchetError("The pull is partial. What it fetched is stored.")


@connections.command()
@name_argument
@project_option
def remove(name: str, project: str | None) -> None:
    """Remove a connection and its keys. The traces that it brought stay."""
    client = Client.connect()
    removed = client.post(
        f"/api/connections/{choose_connection(client, name, project)['id']}/remove"
    )
    out.print(plain(f"The connection {removed['name']} was removed. Its traces stay."))


def _given(options: Json) -> Json:
    given = without_none(options)
    return {name.removeprefix("new_"): value for name, value in given.items()}


def _show(connection: Json, as_json: bool) -> None:
    if as_json:
        print_json(connection)
    else:
        parts = (connection[name] for name in ("id", "name", "url", "source_project"))
        out.print(plain("  ".join(filter(None, parts))))
