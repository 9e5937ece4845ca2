"""ratchet activity: what was tried for an agent, and why each attempt ended."""

import click
from rich.padding import Padding
from rich.table import Table

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.record_choice import agent_option, agents_of
from app.interfaces.cli.report import spend
from app.interfaces.cli.terminal import (
    json_option,
    out,
    plain,
    print_items,
    short_id,
    short_time,
)


@click.command()
@project_option
@agent_option
@click.option("--kind", metavar="KIND", help="Only such tasks, as optimize, fix or evaluate.")
@click.option(
    "--limit",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=10,
    show_default=True,
    help="How many of the newest tasks.",
)
@json_option
def activity(
    project: str | None, agent: str | None, kind: str | None, limit: int, as_json: bool
) -> None:
    """Show the agents' tasks, with every attempt and why it ended."""
    client = Client.connect()
    query = {"limit": limit, **({"kind": kind} if kind else {})}
    tasks = [
        {**task, "agent": each["name"]}
        for each in agents_of(client, choose_project(client, project), agent)
        for task in client.get(f"/api/agents/{each['id']}/activity", **query)["items"]
    ]
    newest = sorted(tasks, key=lambda task: task["created_at"], reverse=True)[:limit]
    if as_json:
        print_items(newest)
        return
    if not newest:
        out.print("There are no such tasks. `ratchet optimize` and `ratchet fix` start one.")
    for task in newest:
        _show_task(task)


def _show_task(task: Json) -> None:
    kind = f"{task['kind']} ({task['goal']})" if task["goal"] else task["kind"]
    state = str((task["result"] or {}).get("outcome") or task["state"]).replace("_", " ")
    when = f"{short_time(task['created_at'])}  {short_id(task['id'])}"
    out.print(plain(f"{task['agent']}: {kind}, {state}", "bold"), plain(f" {when}", "dim"))
    if task["ending"]:
        out.print(Padding(plain(task["ending"]), (0, 2), expand=False), soft_wrap=False)
    if task["attempts"]:
        table = Table("Attempt", "Change", "Status", "Why", box=None, pad_edge=False)
        for attempt in task["attempts"]:
            table.add_row(
                str(attempt["number"]),
                plain(attempt["summary"]),
                "verified" if attempt["verified"] else attempt["status"],
                plain((attempt["verdict"] or attempt["reason"]).partition("\n")[0]),
            )
        out.print(Padding(table, (0, 2), expand=False), soft_wrap=False)
    out.print(f"  {spend(task['spent'])}\n", style="dim")
