"""ratchet tasks."""

from uuid import UUID

import click

from app.interfaces.cli.answers import give_answer
from app.interfaces.cli.client import Client
from app.interfaces.cli.following import follow
from app.interfaces.cli.report import conclude, spend
from app.interfaces.cli.terminal import json_option, out, plain, print_json, short_time

task_argument = click.argument("task_id", type=click.UUID)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tasks(context: click.Context, as_json: bool) -> None:
    """List the latest tasks, or steer one."""
    if not context.invoked_subcommand:
        context.invoke(list_tasks, as_json=as_json)


@tasks.command("list")
@json_option
def list_tasks(as_json: bool) -> None:
    """List the latest tasks. This is the default."""
    latest = Client.connect().get("/api/tasks", limit=20)
    if as_json:
        print_json(latest)
        return
    for task in latest["items"]:
        out.print(
            f"{task['id']}  {short_time(task['created_at'])}  {task['kind']:<13}{task['state']}"
        )
    if not latest["items"]:
        out.print("There are no tasks yet. `ratchet demo` starts one.")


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
        out.print(
            plain(f"{short_time(event['created_at'])}  {event['state']:<12}{event['message']}")
        )
    if task["state"] == "succeeded":
        conclude(client, task, as_json)
        return
    for choice, meaning in (task["question"] or {}).get("choices", {}).items():
        out.print(plain(f"  {choice}  {meaning}"))
    out.print(spend(task["spent"]))
    if task["actions"]:
        out.print(f"Next: ratchet tasks {'|'.join(task['actions'])} {task_id}")


@tasks.command()
@task_argument
@json_option
def resume(task_id: UUID, as_json: bool) -> None:
    """Go on with a paused or interrupted task, and follow it."""
    client = Client.connect()
    conclude(client, follow(client, client.post(f"/api/tasks/{task_id}/resume")), as_json)


@tasks.command()
@task_argument
@click.argument("text")
@json_option
def answer(task_id: UUID, text: str, as_json: bool) -> None:
    """Answer a task's question, and follow it."""
    client = Client.connect()
    task = give_answer(client, client.get(f"/api/tasks/{task_id}"), text)
    conclude(client, follow(client, task), as_json)


def _stopping_command(action: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @task_argument
    @json_option
    def stop(task_id: UUID, as_json: bool) -> None:
        task = Client.connect().post(f"/api/tasks/{task_id}/{action}")
        if as_json:
            print_json(task)
        else:
            out.print(f"The task is {task['state']}.")

    return stop


tasks.add_command(_stopping_command("pause", "Stop a task for now, and free its worker."))
tasks.add_command(_stopping_command("cancel", "End a task and its subprocesses."))
tasks.add_command(_stopping_command("discard", "Give up a task that is waiting for a person."))
