"""ratchet open, keys, audit and secrets."""

import os
import sys
import webbrowser
from collections.abc import Sequence
from urllib.parse import quote
from uuid import UUID

import click

from app.interfaces.cli.builder import ListingGroup, action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_project, project_path
from app.interfaces.cli.options import json_option, limit_option, project_option
from app.interfaces.cli.terminal import (
    out,
    plain,
    print_columns,
    print_err,
    print_json,
    print_out,
    print_reply,
)
from app.interfaces.presentation import local_time
from schemas.access import SCOPES


@click.command("open")
@json_option
def open_admin(as_json: bool) -> None:
    """Open the web admin, signed in."""
    client = Client.connect()
    link = client.url.rstrip("/") + client.post("/api/sign-in-links")["path"]
    if as_json:
        print_json({"url": link})
        return
    click.echo(link)
    # Without a screen, Python would start a text browser in this terminal.
    has_screen = sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if not (has_screen and webbrowser.open(link)):
        print_err("Open this link in a browser. It works once, within ten minutes.")


@click.group()
def keys() -> None:
    """Create, list, rename and revoke keys."""


@keys.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(SCOPES), required=True)
@click.option(
    "--project", metavar="PROJECT", help="The one project of an agent key: its name, id or folder."
)
@json_option
def create(name: str, scope: str, project: str | None, as_json: bool) -> None:
    """Create a key for the person or program NAME, and print it."""
    client = Client.connect()
    project_id = choose_project(client, project)["id"] if project else None
    created = client.post("/api/keys", {"name": name, "scope": scope, "project_id": project_id})
    print_reply(created, "{key}", as_json)
    if not as_json:
        print_err("Keep it now: Ratchet stores only its hash.")


@keys.command()
@click.argument("name")
@click.option("--key", "key_id", type=click.UUID, help="By default, the install's key.")
@json_option
def rename(name: str, key_id: UUID | None, as_json: bool) -> None:
    """Give a key the NAME under which its holder appears from now on."""
    client = Client.connect()
    chosen = key_id or next(
        key["id"]
        for key in client.all("/api/keys")
        if key["is_install_key"] and not key["revoked_at"]
    )
    renamed = client.post(f"/api/keys/{chosen}/rename", {"name": name})
    print_reply(renamed, "The key now has the name {name}.", as_json)


@click.group(cls=ListingGroup)
def secrets() -> None:
    """List and remove the secrets that a project stores for its agents."""


@secrets.command()
@click.argument("name")
@project_option
@json_option
def remove(name: str, project: str | None, as_json: bool) -> None:
    """Delete a secret."""
    client = Client.connect()
    left = client.post(f"{project_path(client, project)}/secrets/{quote(name, safe='')}/remove")
    print_reply(left, lambda _: print_out(f"Removed {name}."), as_json)


def _show_key(key: Json) -> None:
    revoked = f" (revoked {local_time(key['revoked_at'])})" if key["revoked_at"] else ""
    whose = " (the install's key)" if key["is_install_key"] else ""
    print_out(f"{key['id']}  {key['scope']:<6} {key['name']}{whose}{revoked}")


def _show_audit_entry(entry: Json) -> None:
    subjects = " ".join(f"{name}={value}" for name, value in entry["subjects"].items())
    print_columns(local_time(entry["created_at"]), entry["actor"], entry["action"], subjects)


def _show_secrets(listed: Sequence[Json]) -> None:
    stored = [each for each in listed if each["is_stored"]]
    for each in stored:
        granted = f"granted to {', '.join(each['agents']) or 'no agent'}"
        out.print(plain(each["name"]), plain(granted, "dim"), sep="  ")
    if not stored:
        print_out("The project stores no secret.")


list_command(keys, "list", "List keys, without their text.", "/api/keys", row=_show_key)
action_command(
    keys,
    "revoke",
    "Revoke a key, with immediate effect.",
    "/api/keys/{key_id}/revoke",
    click.argument("key_id", type=click.UUID),
    view="The key {name} was revoked.",
    has_json=False,
)
audit = list_command(
    None,
    "audit",
    "Show who decided what, newest first.",
    "/api/audit",
    limit_option(30),
    row=_show_audit_entry,
    empty="Nothing has been decided yet.",
    first_page=True,
)
list_command(
    secrets,
    "list",
    "List their names. This is the default.",
    "/api/projects/{project_id}/secrets",
    project_option,
    table=_show_secrets,
)
