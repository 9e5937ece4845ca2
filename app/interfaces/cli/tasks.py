"""ratchet tasks and activity."""

from uuid import UUID

import click
from rich.padding import Padding

from app.interfaces.cli.builder import ListingGroup, action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow, give_answer
from app.interfaces.cli.lookups import TaskId, agents_of, choose_project
from app.interfaces.cli.options import agent_option, json_option, project_option
from app.interfaces.cli.reports import report_task, spend
from app.interfaces.cli.rollouts import rollout, rollouts
from app.interfaces.cli.terminal import (
    new_table,
    out,
    plain,
    print_columns,
    print_json,
    print_list,
    print_out,
)
from app.interfaces.presentation import local_time, short_id, spaced, task_state

task_argument = click.argument("task_id", type=TaskId())


@click.group(cls=ListingGroup)
def tasks() -> None:
    """List the latest tasks, or steer one."""


@tasks.command()
@task_argument
@json_option
def show(task_id: UUID, as_json: bool) -> None:
    """Show a task's history, and its result or what can be done to it."""
    client = Client.connect()
    task = client.get(f"/api/tasks/{task_id}")
    if as_json:
        print_json(task)
        return
    for event in client.all(f"/api/tasks/{task_id}/events"):
        state = task_state(task) if event["state"] == "succeeded" else event["state"]
        print_out(f"{local_time(event['created_at'])}  {state:<12}{event['message']}")
    if task["state"] == "succeeded":
        report_task(client, task, as_json)
        return
    for choice, meaning in (task["question"] or {}).get("choices", {}).items():
        print_out(f"  {choice}  {meaning}")
    print_out(spend(task["spent"]))
    if task["actions"]:
        print_out(f"Next: ratchet tasks {'|'.join(task['actions'])} {task_id}")


@tasks.command()
@task_argument
@json_option
def resume(task_id: UUID, as_json: bool) -> None:
    """Go on with a paused or interrupted task, and follow it."""
    client = Client.connect()
    report_task(client, follow(client, client.post(f"/api/tasks/{task_id}/resume")), as_json)


@tasks.command()
@task_argument
@click.argument("text")
@json_option
def answer(task_id: UUID, text: str, as_json: bool) -> None:
    """Answer a task's question, and follow it."""
    client = Client.connect()
    task = give_answer(client, client.get(f"/api/tasks/{task_id}"), text)
    report_task(client, follow(client, task), as_json)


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
    listed = [
        {**task, "agent": each["name"]}
        for each in agents_of(client, choose_project(client, project), agent)
        for task in client.get(f"/api/agents/{each['id']}/activity", **query)["items"]
    ]
    newest = sorted(listed, key=lambda task: task["created_at"], reverse=True)[:limit]
    empty = "There are no such tasks. `ratchet optimize` and `ratchet fix` start one."
    print_list(newest, _show_activity, empty, as_json)


def _show_activity(task: Json) -> None:
    kind = f"{task['kind']} ({task['goal']})" if task["goal"] else task["kind"]
    state = spaced((task["result"] or {}).get("outcome") or task_state(task))
    when = f"{local_time(task['created_at'])}  {short_id(task['id'])}"
    out.print(plain(f"{task['agent']}: {kind}, {state}", "bold"), plain(f" {when}", "dim"))
    if task["ending"]:
        out.print(Padding(plain(task["ending"]), (0, 2), expand=False), soft_wrap=False)
    if task["attempts"]:
        table = new_table("Attempt", "Change", "Status", "Why")
        for attempt in task["attempts"]:
            why = "It has not been decided yet." if attempt["is_pending"] else attempt["reason"]
            table.add_row(
                str(attempt["number"]),
                plain(attempt["summary"]),
                "verified" if attempt["verified"] else attempt["status"],
                plain((attempt["verdict"] or why).partition("\n")[0]),
            )
        out.print(Padding(table, (0, 2), expand=False), soft_wrap=False)
    print_out(f"  {spend(task['spent'])}\n", "dim")


def _show_task(task: Json) -> None:
    print_columns(
        task["id"], local_time(task["created_at"]), f"{task['kind']:<13}{task_state(task)}"
    )


tasks.add_command(rollouts)
tasks.add_command(rollout)
list_command(
    tasks,
    "list",
    "List the latest tasks. This is the default.",
    "/api/tasks",
    row=_show_task,
    empty="There are no tasks yet. `ratchet demo` starts one.",
    query={"limit": 20},
    first_page=True,
)
for _action, _summary in {
    "pause": "Stop a task for now, and free its worker.",
    "cancel": "End a task and its subprocesses.",
    "discard": "Give up a task that is waiting for a person.",
}.items():
    action_command(
        tasks,
        _action,
        _summary,
        f"/api/tasks/{{task_id}}/{_action}",
        task_argument,
        view="The task is {state}.",
    )
