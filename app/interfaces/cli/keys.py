"""ratchet keys and audit."""

from uuid import UUID

import click

from app.interfaces.cli.client import Client
from app.interfaces.cli.project_choice import choose_project
from app.interfaces.cli.terminal import (
    err,
    json_option,
    out,
    plain,
    print_items,
    print_json,
    short_time,
)
from schemas.access import SCOPES


@click.group()
def keys() -> None:
    """Create, list and revoke keys."""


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
    if as_json:
        print_json(created)
    else:
        out.print(created["key"])
        err.print("Keep it now: Ratchet stores only its hash.")


@keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List keys, without their text."""
    listed = Client.connect().all("/api/keys")
    if as_json:
        print_items(listed)
        return
    for key in listed:
        revoked = f" (revoked {short_time(key['revoked_at'])})" if key["revoked_at"] else ""
        out.print(plain(f"{key['id']}  {key['scope']:<6} {key['name']}{revoked}"))


@keys.command()
@click.argument("key_id", type=click.UUID)
def revoke(key_id: UUID) -> None:
    """Revoke a key, with immediate effect."""
    key = Client.connect().post(f"/api/keys/{key_id}/revoke")
    out.print(plain(f"The key {key['name']} was revoked."))


@click.command()
@click.option("--limit", type=click.IntRange(1, 1000), default=30, show_default=True)
@json_option
def audit(limit: int, as_json: bool) -> None:
    """Show who decided what, newest first."""
    latest = Client.connect().get("/api/audit", limit=limit)
    if as_json:
        print_json(latest)
        return
    for entry in latest["items"]:
        when = short_time(entry["created_at"])
        subjects = " ".join(f"{name}={value}" for name, value in entry["subjects"].items())
        out.print(plain(f"{when}  {entry['actor']}  {entry['action']}  {subjects}"))
    if not latest["items"]:
        out.print("Nothing has been decided yet.")
