"""ratchet lessons."""

import click

from app.interfaces.cli.builder import ListingGroup, action_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import agents_of, choose_project, find_lesson
from app.interfaces.cli.options import agent_option, json_option, project_option
from app.interfaces.cli.terminal import new_table, out, plain, print_items, print_json, print_out
from app.interfaces.presentation import local_time, short_id, spaced
from schemas.memory import LESSON_KINDS

_SHOWN_USES = 20


lesson_argument = click.argument("lesson")


@click.group(cls=ListingGroup)
def lessons() -> None:
    """List, show and retire what Ratchet has learned.

    A LESSON is an id, or the start of one.
    """


@lessons.command("list")
@project_option
@agent_option
@click.option("--search", metavar="WORDS", help="Only those with all these words.")
@click.option("--kind", type=click.Choice(LESSON_KINDS))
@click.option("--all", "everything", is_flag=True, help="Retired ones too.")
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
        print_out("No lesson fits.")
    else:
        print_out("There are no lessons. Go, Fix and monitors write them.")


@lessons.command()
@lesson_argument
@json_option
def show(lesson: str, as_json: bool) -> None:
    """Show a lesson's versions, and where it was used or rejected."""
    client = Client.connect()
    path = f"/api/lessons/{find_lesson(client, lesson)}"
    found, versions, uses = client.get(path), *map(client.all, (f"{path}/versions", f"{path}/uses"))
    if as_json:
        print_json({**found, "versions": versions, "uses": uses})
        return
    if found["retired_at"]:
        why = found["retired_reason"] or "no reason given"
        print_out(f"Retired by {found['retired_by']}: {why}\n", "yellow")
    for version in versions:
        _show_version(version)
    for use in uses[:_SHOWN_USES]:
        line = f"Task {short_id(use['task_id'])} {use['stance']} version {use['version']}"
        print_out(f"{line}: {use['reason']}" if use["reason"] else line)
    if len(uses) > _SHOWN_USES:
        print_out(f"… and {len(uses) - _SHOWN_USES} more, which --json shows.", "dim")


def _show_table(listed: list[Json], names: dict[str, str]) -> None:
    table = new_table("Id", "Agent", "Kind", "Version", "Lesson")
    for lesson in listed:
        table.add_row(
            short_id(lesson["id"]),
            plain(names.get(lesson["agent_id"], "")),
            "retired" if lesson["retired_at"] else spaced(lesson["kind"]),
            str(lesson["version"]),
            plain(lesson["title"]),
        )
    out.print(table, soft_wrap=False)


def _show_version(version: Json) -> None:
    kind, when = spaced(version["kind"]), local_time(version["created_at"])
    print_out(f"Version {version['version']}, {kind}, {when}", "dim")
    print_out(version["title"], "bold")
    print_out(version["text"])
    print_out(f"Uncertainty: {version['uncertainty']}")
    evidence = ", ".join(f"{each['kind']} {each['id']}" for each in version["evidence"])
    print_out(f"Evidence: {evidence or 'none'}\n", "dim")


action_command(
    lessons,
    "retire",
    "Keep a wrong or outdated lesson from later tasks.",
    "/api/lessons/{lesson_id}/retire",
    lesson_argument,
    click.option("--reason", metavar="TEXT", help="Why."),
    view="Later tasks will not recall it.",
)
action_command(
    lessons,
    "restore",
    "Let tasks recall a retired lesson again.",
    "/api/lessons/{lesson_id}/restore",
    lesson_argument,
    view="Tasks can recall it again.",
)
