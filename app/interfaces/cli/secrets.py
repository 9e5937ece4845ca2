"""ratchet secrets."""

from typing import Any
from urllib.parse import quote

import click

from app.interfaces.cli.client import Client
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.terminal import json_option, out, plain, print_json


@click.group(invoke_without_command=True)
@project_option
@json_option
@click.pass_context
def secrets(context: click.Context, /, **options: Any) -> None:
    """List and remove the variables that a project stores for its agents."""
    if not context.invoked_subcommand:
        context.invoke(list_secrets, **options)


@secrets.command("list")
@project_option
@json_option
def list_secrets(project: str | None, as_json: bool) -> None:
    """List their names. This is the default."""
    client = Client.connect()
    listed = client.all(_route(client, project))
    if as_json:
        print_json({"items": listed, "next_cursor": None})
        return
    stored = [each for each in listed if each["is_stored"]]
    for each in stored:
        out.print(plain(each["name"]), plain(", ".join(each["agents"]), "dim"), sep="  ")
    if not stored:
        out.print("The project stores no variable.")


@secrets.command()
@click.argument("name")
@project_option
@json_option
def remove(name: str, project: str | None, as_json: bool) -> None:
    """Delete a stored variable."""
    client = Client.connect()
    left = client.post(f"{_route(client, project)}/{quote(name, safe='')}/remove")
    if as_json:
        print_json(left)
    else:
        out.print(plain(f"Removed {name}."))


def _route(client: Client, project: str | None) -> str:
    return f"/api/projects/{choose_project(client, project)['id']}/secrets"
