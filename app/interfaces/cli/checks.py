"""ratchet checks."""

from typing import Any

import click

from app.core.text import counted
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.record_choice import agent_option, agents_of, full_id
from app.interfaces.cli.terminal import (
    json_option,
    out,
    plain,
    print_items,
    print_json,
    short_id,
    short_time,
)

all_option = click.option("--all", "everything", is_flag=True, help="Retired ones too.")


@click.group(invoke_without_command=True)
@project_option
@agent_option
@all_option
@json_option
@click.pass_context
def checks(context: click.Context, /, **options: Any) -> None:
    """List, read and retire the regression checks that Fix wrote.

    A CHECK is an id, or the start of one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_checks, **options)


@checks.command("list")
@project_option
@agent_option
@all_option
@json_option
def list_checks(project: str | None, agent: str | None, everything: bool, as_json: bool) -> None:
    """List the checks in force. This is the default."""
    client = Client.connect()
    agents = agents_of(client, choose_project(client, project), agent)
    names = {each["id"]: each["name"] for each in agents}
    listed = [each for each in _checks_of(client, agents) if everything or not each["retired_at"]]
    if as_json:
        print_items(listed)
        return
    for check in listed:
        line = f"{_state(check):<10}  {names[check['agent_id']]}: {check['title']}"
        out.print(short_id(check["id"]), plain(line), sep="  ")
    if not listed:
        out.print("No regression check is in force. `ratchet fix` writes one for each bug.")


@checks.command()
@click.argument("check")
@json_option
def show(check: str, as_json: bool) -> None:
    """Show a check with its code."""
    client = Client.connect()
    found = client.get(_path(client, check))
    if as_json:
        print_json(found)
        return
    out.print(plain(found["title"], "bold"))
    out.print(f"{found['id']}  {_state(found)}, {counted(found['runs'], 'run')} for each change")
    out.print(plain(f"At {found['base_revision'][:8]} it failed with: {found['failure']}"))
    if found["retired_at"]:
        note = f": {found['retired_reason']}" if found["retired_reason"] else "."
        when = short_time(found["retired_at"])
        out.print(plain(f"Retired by {found['retired_by']} at {when}{note}"))
    name, code = next(iter(found["files"].items()))
    out.print(plain(f"\n{name}", "bold"), plain(code.rstrip()), sep="\n")


@checks.command()
@click.argument("check")
@click.option("--reason", metavar="TEXT", help="Why.")
@json_option
def retire(check: str, reason: str | None, as_json: bool) -> None:
    """Stop a check from guarding later changes."""
    client = Client.connect()
    retired = client.post(f"{_path(client, check)}/retire", {"reason": reason})
    if as_json:
        print_json(retired)
    else:
        out.print(plain(f"Retired: {retired['title']}"))


def _checks_of(client: Client, agents: list[Json]) -> list[Json]:
    return [check for agent in agents for check in client.all(f"/api/agents/{agent['id']}/checks")]


def _state(check: Json) -> str:
    if check["retired_at"]:
        return "retired"
    return "repaired" if check["improvement_id"] else "unrepaired"


def _path(client: Client, wanted: str) -> str:
    def known() -> list[Json]:
        projects = client.all("/api/projects")
        return [check for each in projects for check in _checks_of(client, agents_of(client, each))]

    return f"/api/checks/{full_id(wanted, 'check', known)}"
