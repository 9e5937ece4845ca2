"""ratchet connections: pulls traces from providers."""

import os
import shlex
from typing import Any

import click

from app.core.errors import InvalidInput, RatchetError
from app.core.text import counted
from app.core.unknowns import without_none
from app.interfaces.cli.builder import ListingGroup, action_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import choose_connection, choose_project, connections_in
from app.interfaces.cli.options import (
    auto_resume_option,
    json_option,
    project_option,
    together,
    window_options,
)
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import variable_or_asked
from app.interfaces.cli.terminal import (
    out,
    print_columns,
    print_err,
    print_list,
    print_notes,
    print_out,
    print_reply,
    print_trial,
)
from app.interfaces.presentation import local_time
from schemas.connections import DEFAULT_MAX_TRACES


def pair(text: str) -> tuple[str, str]:
    """Split an option's KEY=VALUE."""
    key, equals, value = text.partition("=")
    if not (key and equals and value):
        raise click.BadParameter("Give KEY=VALUE.")
    return key, value


name_argument = click.argument("name")
account_options = together(
    click.option("--name", "new_name", help="What to call the connection."),
    click.option("--url", help="Of the provider's API."),
    click.option("--source-project", metavar="NAME", help="The project at the provider."),
    click.option("--workspace", help="LangSmith's workspace id, or Braintrust's organization."),
    click.option("--overlap-minutes", type=int, metavar="N", help="How late data may arrive."),
)


@click.group(cls=ListingGroup)
def connections() -> None:
    """Pull traces from Langfuse, LangSmith, Phoenix or Braintrust."""


@connections.command()
@click.argument("provider_name", metavar="PROVIDER")
@account_options
@project_option
@json_option
def add(provider_name: str, project: str | None, as_json: bool, **account: Any) -> None:
    """Connect langfuse, langsmith, phoenix or braintrust. That collects nothing yet.

    The URL, workspace and keys come from the variables that the provider's SDK reads, such as
    LANGSMITH_API_KEY. A key that is not set there is asked for.
    """
    client = Client.connect()
    provider = _choose_provider(client, provider_name)
    if provider["needs_project"] and not account["source_project"]:
        raise InvalidInput(f"Name the {provider['title']} project to read, with --source-project.")
    # Keys from the environment belong to the host that it names.
    urls = (account["url"], *map(os.environ.get, provider["url_variables"]))
    account["url"] = next(filter(None, urls), None)
    if account["workspace"] is None:
        workspaces = map(os.environ.get, provider["workspace_variables"])
        account["workspace"] = next(filter(None, workspaces), None)
    body = {
        "provider": provider["name"],
        "credentials": _credentials_for(provider),
        **_given(account),
    }
    chosen = choose_project(client, project, account["source_project"] or provider["name"])
    added = client.post(f"/api/projects/{chosen['id']}/connections", body)
    print_reply(added, _show, as_json)
    print_err(f"Nothing is collected yet. Next: {_command('test', added)}")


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
        body["credentials"] = _credentials_for(_choose_provider(client, connection["provider"]))
    if body.get("workspace") == "":
        body["workspace"] = None
    print_reply(client.post(f"/api/connections/{connection['id']}", body), _show, as_json)


@connections.command("list")
@project_option
@json_option
def list_connections(project: str | None, as_json: bool) -> None:
    """List connections, each with its latest pull. This is the default."""
    client = Client.connect()

    def show(connection: Json) -> None:
        _show(connection)
        latest = client.get(f"/api/connections/{connection['id']}/acquisitions", limit=1)["items"]
        print_out(f"  {_summary(latest[0]) if latest else 'Never pulled.'}")

    empty = "There are no connections yet. `ratchet connections add` makes one."
    print_list(connections_in(client, project), show, empty, as_json)


@connections.command()
@name_argument
@project_option
@json_option
def test(name: str, project: str | None, as_json: bool) -> None:
    """Check that a connection can read traces."""
    client = Client.connect()
    trial = client.post(f"/api/connections/{choose_connection(client, name, project)['id']}/test")
    print_trial(trial, "{message} (API: {api})", as_json)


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
    print_reply(found, _show_preview, as_json)
    if found["failure"]:
        raise RatchetError(found["failure"])


@connections.command()
@name_argument
@window_options
@click.option(
    "--max-traces", type=click.IntRange(min=1), default=DEFAULT_MAX_TRACES, show_default=True
)
@auto_resume_option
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
    report_task(client, task, as_json)
    acquisition = task["result"]["acquisition"]
    if not as_json:
        _show_acquisition(acquisition, connection)
    if acquisition["stop"] not in (None, "limit"):
        raise RatchetError("The pull is partial. What it pulled is stored.")


def _given(options: Json) -> Json:
    given = without_none(options)
    return {name.removeprefix("new_"): value for name, value in given.items()}


def _show(connection: Json) -> None:
    print_columns(*(connection[name] for name in ("id", "name", "url", "source_project")))


def _choose_provider(client: Client, name: str) -> Json:
    providers = {provider["name"]: provider for provider in client.all("/api/providers")}
    if name.lower() not in providers:
        raise InvalidInput(f"The provider must be one of: {', '.join(providers)}.")
    return providers[name.lower()]


def _credentials_for(provider: Json) -> dict[str, str]:
    return {
        each["name"]: variable_or_asked(each["variable"], each["required"])
        for each in provider["credentials"]
    }


def _command(action: str, connection: Json) -> str:
    return f"ratchet connections {action} {shlex.quote(connection['name'])}"


def _summary(acquisition: Json) -> str:
    window = f"{local_time(acquisition['since'])} to {local_time(acquisition['until'])}"
    traces = counted(acquisition["traces"], "trace")
    line = f"{acquisition['state'].capitalize()}: {traces} from {window}."
    return f"{line} {acquisition['reason']}" if acquisition["reason"] else line


def _show_acquisition(acquisition: Json, connection: Json) -> None:
    print_out(_summary(acquisition))
    out.print(
        "Spans: {new_spans:,} new or changed, {known_spans:,} already known, "
        "{rejected_spans:,} rejected. Scores: {scores:,}.".format_map(acquisition)
    )
    print_notes(acquisition["notes"])
    if acquisition["can_continue"]:
        print_out(f"To go on with this window: {_command('pull', connection)}")


def _show_preview(preview: Json) -> None:
    for trace in preview["items"]:
        when = local_time(trace["started_at"]) if trace["started_at"] else "?"
        about = (trace["name"], trace["service"], trace["environment"])
        status = "error" if trace["failed"] else trace["status"] or "no root"
        print_out(f"{trace['trace_id']}  {when}  {status:<7}  {'  '.join(filter(None, about))}")
    examined = counted(preview["examined"], "trace")
    which = f"the newest {examined}" if preview["has_more"] else examined
    print_out(f"Picked {len(preview['items'])} of {which}. Nothing was stored.")


action_command(
    connections,
    "remove",
    "Remove a connection and its keys. The traces that it brought stay.",
    "/api/connections/{connection_id}/remove",
    name_argument,
    project_option,
    view="The connection {name} was removed. Its traces stay.",
    has_json=False,
)
