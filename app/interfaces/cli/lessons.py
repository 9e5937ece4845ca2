"""ratchet lessons."""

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
    print_items,
    print_json,
    short_id,
    short_time,
)
from schemas.memory import LESSON_KINDS

_SHOWN_USES = 20

lesson_argument = click.argument("lesson")
search_option = click.option("--search", metavar="WORDS", help="Only those with all these words.")
kind_option = click.option("--kind", type=click.Choice(LESSON_KINDS))
all_option = click.option("--all", "everything", is_flag=True, help="Retired ones too.")


@click.group(invoke_without_command=True)
@project_option
@agent_option
@search_option
@kind_option
@all_option
@json_option
@click.pass_context
def lessons(context: click.Context, /, **options: Any) -> None:
    """List, show and retire what Ratchet has learned.

    A LESSON is an id, or the start of one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_lessons, **options)


@lessons.command("list")
@project_option
@agent_option
@search_option
@kind_option
@all_option
@json_option
def list_lessons(
    project: str | None,
    agent: str | None,
    search: str | None,
    kind: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """List lessons, newest first. This is the default."""
    client = Client.connect()
    chosen = choose_project(client, project)
    agents = agents_of(client, chosen, agent)
    query = {"agent_id": agent and agents[0]["id"], "q": search, "kind": kind}
    listed = client.all(
        f"/api/projects/{chosen['id']}/lessons",
        state="all" if everything else "active",
        **{name: value for name, value in query.items() if value},
    )
    if as_json:
        print_items(listed)
    elif listed:
        _show_table(listed, {each["id"]: each["name"] for each in agents})
    elif any(query.values()):
        out.print("No lesson fits.")
    else:
        out.print("There are no lessons. Go, Fix and monitors write them.")


@lessons.command()
@lesson_argument
@json_option
def show(lesson: str, as_json: bool) -> None:
    """Show a lesson's versions, and where it was used or rejected."""
    client = Client.connect()
    path = _path(client, lesson)
    found, versions, uses = client.get(path), *map(client.all, (f"{path}/versions", f"{path}/uses"))
    if as_json:
        print_json({**found, "versions": versions, "uses": uses})
        return
    if found["retired_at"]:
        why = found["retired_reason"] or "no reason given"
        out.print(plain(f"Retired by {found['retired_by']}: {why}\n", "yellow"))
    for version in versions:
        _show_version(version)
    for use in uses[:_SHOWN_USES]:
        line = f"Task {short_id(use['task_id'])} {use['stance']} version {use['version']}"
        out.print(plain(f"{line}: {use['reason']}" if use["reason"] else line))
    if len(uses) > _SHOWN_USES:
        out.print(f"… and {len(uses) - _SHOWN_USES} more, which --json shows.", style="dim")


@lessons.command()
@lesson_argument
@click.option("--reason", metavar="TEXT", help="Why.")
@json_option
def retire(lesson: str, reason: str | None, as_json: bool) -> None:
    """Keep a wrong or outdated lesson from later tasks."""
    _post(lesson, "retire", {"reason": reason}, as_json, "Later tasks will not recall it.")


@lessons.command()
@lesson_argument
@json_option
def restore(lesson: str, as_json: bool) -> None:
    """Let tasks recall a retired lesson again."""
    _post(lesson, "restore", None, as_json, "Tasks can recall it again.")


def _post(lesson: str, action: str, body: Json | None, as_json: bool, done: str) -> None:
    client = Client.connect()
    reply = client.post(f"{_path(client, lesson)}/{action}", body)
    if as_json:
        print_json(reply)
    else:
        out.print(done)


def _path(client: Client, lesson: str) -> str:
    def known() -> list[Json]:
        routes = (f"/api/projects/{each['id']}/lessons" for each in client.all("/api/projects"))
        return [each for route in routes for each in client.all(route, state="all", limit=1000)]

    return f"/api/lessons/{full_id(lesson, 'lesson', known)}"


def _show_table(listed: list[Json], names: dict[str, str]) -> None:
    table = Table("Id", "Agent", "Kind", "Version", "Lesson", box=None, pad_edge=False)
    for lesson in listed:
        table.add_row(
            short_id(lesson["id"]),
            plain(names.get(lesson["agent_id"], "")),
            "retired" if lesson["retired_at"] else lesson["kind"].replace("_", " "),
            str(lesson["version"]),
            plain(lesson["title"]),
        )
    out.print(table, soft_wrap=False)


def _show_version(version: Json) -> None:
    kind, when = version["kind"].replace("_", " "), short_time(version["created_at"])
    out.print(f"Version {version['version']}, {kind}, {when}", style="dim")
    out.print(plain(version["title"], "bold"))
    out.print(plain(version["text"]))
    out.print(plain(f"Uncertainty: {version['uncertainty']}"))
    evidence = ", ".join(f"{each['kind']} {each['id']}" for each in version["evidence"])
    out.print(plain(f"Evidence: {evidence or 'none'}\n", "dim"))
