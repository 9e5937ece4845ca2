"""ratchet tasks."""

import click

from app.interfaces.cli.client import Client
from app.interfaces.cli.following import follow
from app.interfaces.cli.optimize import conclude
from app.interfaces.cli.terminal import json_option, out, print_json


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tasks(context: click.Context, as_json: bool) -> None:
    """List the latest tasks, or steer one."""
    if context.invoked_subcommand:
        return
    latest = Client.connect().get("/api/tasks", limit=20)
    if as_json:
        print_json(latest)
        return
    for task in latest["items"]:
        out.print(f"{task['id']}  {task['created_at'][:16]}Z  {task['kind']:<10}{task['state']}")
    if not latest["items"]:
        out.print("There are no tasks yet. `ratchet demo` starts one.")


@tasks.command()
@click.argument("task_id", type=click.UUID)
@json_option
def resume(task_id: str, as_json: bool) -> None:
    """Go on with an interrupted task, and follow it."""
    client = Client.connect()
    conclude(client, follow(client, client.post(f"/api/tasks/{task_id}/resume")), as_json)


@tasks.command()
@click.argument("task_id", type=click.UUID)
def cancel(task_id: str) -> None:
    """End a task and its subprocesses."""
    Client.connect().post(f"/api/tasks/{task_id}/cancel")
    out.print("The task was cancelled.")
