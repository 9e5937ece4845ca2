"""ratchet improvements."""

import shlex
import sys
from typing import Any

import click
from rich.table import Table

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.record_choice import agent_option, agents_of, full_id
from app.interfaces.cli.terminal import (
    json_option,
    out,
    plain,
    print_diff,
    print_items,
    print_json,
    short_id,
    short_time,
)

improvement_argument = click.argument("improvement")


@click.group(invoke_without_command=True)
@project_option
@agent_option
@json_option
@click.pass_context
def improvements(context: click.Context, /, **options: Any) -> None:
    """List, show, select and take the changes that Go and Fix tested.

    An IMPROVEMENT is an id, or the start of one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_improvements, **options)


@improvements.command("list")
@project_option
@agent_option
@json_option
def list_improvements(project: str | None, agent: str | None, as_json: bool) -> None:
    """List finalists and repairs, newest first. This is the default."""
    client = Client.connect()
    listed = _of_project(client, choose_project(client, project), agent)
    if as_json:
        print_items(listed)
        return
    if not listed:
        out.print("There are no improvements. `ratchet optimize` and `ratchet fix` look for some.")
        return
    table = Table("Id", "Agent", "Goal", "State", "Change", box=None, pad_edge=False)
    for each in listed:
        state = "selected" if each["selected_at"] else _verdict(each).lower()
        table.add_row(
            short_id(each["id"]), plain(each["agent"]), each["goal"], state, plain(each["summary"])
        )
    out.print(table, soft_wrap=False)


@improvements.command()
@improvement_argument
@json_option
def show(improvement: str, as_json: bool) -> None:
    """Show an improvement's verdict, commits and diff."""
    client = Client.connect()
    found = client.get(_path(client, improvement))
    if as_json:
        print_json(found)
        return
    out.print(plain(found["summary"], "bold"))
    selected = (
        found["selected_at"] and f"{short_time(found['selected_at'])}, {found['selected_by']}"
    )
    for label, value in {
        "Id": found["id"],
        "Goal": found["goal"],
        "Verdict": f"{_verdict(found)}. {found['reason']}",
        "Tested": f"{found['revision']}, on top of {found['base_revision'][:12]}",
        "Task": found["task_id"],
        "Selected": selected or "no",
        "Branch": found["branch"],
    }.items():
        if value:
            out.print(plain(f"{label:<9}", "dim"), plain(value))
    out.print()
    print_diff((found["patch"] or "").splitlines())


@improvements.command()
@improvement_argument
@click.option("--branch", is_flag=True, help="Also add the tested commit to your repository.")
@click.option("--name", metavar="NAME", help="The new branch's name. Implies --branch.")
@json_option
def select(improvement: str, branch: bool, name: str | None, as_json: bool) -> None:
    """Choose a verified improvement. Your files and HEAD stay as they are."""
    client = Client.connect()
    path = _path(client, improvement)
    found = client.post(f"{path}/select")
    if not as_json:
        out.print(plain(f"Selected: {found['summary']}"))
    if branch or name is not None:
        found = client.post(f"{path}/branch", {"name": name})
    if as_json:
        print_json(found)
    elif found["branch"]:
        out.print(plain(f"The branch {found['branch']} has the tested commit. To take it:"))
        out.print(plain(f"  git merge {shlex.quote(found['branch'])}", "bold"))
    else:
        out.print("Your files are unchanged. To get the patch, or a branch:")
        out.print(f"  ratchet improvements patch {short_id(found['id'])}", style="bold")
        out.print(f"  ratchet improvements select {short_id(found['id'])} --branch", style="bold")


@improvements.command()
@improvement_argument
def patch(improvement: str) -> None:
    """Print an improvement's patch, byte for byte, for `git apply`."""
    client = Client.connect()
    content = client.download(f"{_path(client, improvement)}/patch")
    if out.is_terminal:
        out.print(plain(content.decode(errors="replace")), end="")
    else:
        sys.stdout.buffer.write(content)


def _verdict(improvement: Json) -> str:
    return "Verified" if improvement["verified"] else "Not verified"


def _of_project(client: Client, project: Json, agent: str | None = None) -> list[Json]:
    listed = [
        {**improvement, "agent": each["name"]}
        for each in agents_of(client, project, agent)
        for improvement in client.all(f"/api/agents/{each['id']}/improvements")
    ]
    return sorted(listed, key=lambda improvement: improvement["created_at"], reverse=True)


def _path(client: Client, improvement: str) -> str:
    def known() -> list[Json]:
        return [each for one in client.all("/api/projects") for each in _of_project(client, one)]

    return f"/api/improvements/{full_id(improvement, 'improvement', known)}"
