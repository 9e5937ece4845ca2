"""ratchet cycle: run the approval loop's cycle, and see what cycles found."""

import sys

import click

from app.core.errors import RatchetError
from app.core.settings import settings
from app.interfaces.cli.brain import shell_brain
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.proposals import headline, show_proposal
from app.interfaces.cli.terminal import json_option, out, plain, print_items, print_json, short_time


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def cycle(context: click.Context, as_json: bool) -> None:
    """Run a cycle of the approval loop now. It exits with 1 if a part of it failed."""
    if context.invoked_subcommand:
        return
    client = Client.connect()
    brain = None if settings().nexus_url else shell_brain()
    task = follow(client, client.post("/api/cycle", {"brain": brain}))
    if task["state"] != "succeeded":
        raise RatchetError(task["error"] or f"The cycle's task is {task['state']}.")
    found = task["result"]
    proposals = [_tested(client, proposal_id) for proposal_id in found["proposals"]]
    if as_json:
        print_json(task)
    else:
        _report(client, found, proposals)
    sys.exit(1 if found["problems"] else 0)


@cycle.command("list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
def list_cycles(limit: int, as_json: bool) -> None:
    """List cycles, newest first."""
    latest = Client.connect().get("/api/cycles", limit=limit)
    if as_json:
        print_json(latest)
        return
    for each in latest["items"]:
        done = f"{len(each['proposals'])} proposed, {len(each['escalated'])} escalated"
        parts = [
            short_time(each["created_at"]),
            each["state"],
            _agents(each),
            done,
            each["outcome"],
        ]
        out.print(plain("  ".join(filter(None, parts))))
        _show_remarks(each["problems"], "red")
    if not latest["items"]:
        out.print("No cycle has run. `ratchet cycle` runs one now.")


@cycle.command()
@json_option
def health(as_json: bool) -> None:
    """Show each agent's mean reward and error rate over the last 24 hours."""
    listed = Client.connect().all("/api/health/agents", limit=1000)
    if as_json:
        print_items(listed)
        return
    width = max((len(each["agent"]) for each in listed), default=0)
    for each in listed:
        reward = "unknown" if each["avg_reward"] is None else f"{each['avg_reward']:.3g}"
        errors = "unknown" if each["error_rate"] is None else f"{each['error_rate']:.1%}"
        events = "unknown" if each["events"] is None else f"{each['events']:,}"
        figures = f"reward {reward:<8} errors {errors:<8} events {events}"
        out.print(plain(f"{each['agent']:<{width}}  {each['status']:<15}  {figures}"))
    if not listed:
        out.print("There is no agent yet. Its first event or prompt creates one.")


def _tested(client: Client, proposal_id: str) -> Json:
    path = f"/api/proposals/{proposal_id}"
    if task_id := client.get(path)["test_task_id"]:
        follow(client, client.get(f"/api/tasks/{task_id}"))
    return client.get(path)


def _report(client: Client, found: Json, proposals: list[Json]) -> None:
    out.print(f"Agents: {_agents(found)}.")
    for slug in found["escalated"]:
        out.print(plain(f"{slug} was escalated as critical.", "red"))
    for proposal_id in found["followed_up"]:
        out.print(plain(f"Followed up: {headline(client.get(f'/api/proposals/{proposal_id}'))}"))
    _show_remarks(found["notes"], "dim")
    _show_remarks(found["problems"], "red")
    for proposal in proposals:
        out.print()
        show_proposal(proposal)


def _agents(found: Json) -> str:
    if found["agents"] is None:
        return "health not read"
    return ", ".join(f"{n} {status}" for status, n in found["agents"].items() if n) or "none"


def _show_remarks(remarks: list[Json], style: str) -> None:
    for remark in remarks:
        out.print(plain(f"  {remark['agent'] or remark['part']}: {remark['message']}", style))
