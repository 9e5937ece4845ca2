"""ratchet cycle and proposals: runs the approval loop, and decides on what it proposes."""

import sys
from collections.abc import Sequence

import click

from app.core.diffs import diff_lines
from app.core.errors import RatchetError
from app.core.settings import settings
from app.interfaces.cli.builder import ListingGroup, action_command, list_command, show_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.options import json_option, limit_option
from app.interfaces.cli.shell import shell_brain
from app.interfaces.cli.terminal import out, print_columns, print_diff, print_json, print_out
from app.interfaces.presentation import local_time, percent, short_id
from schemas.approvals import PROPOSAL_STATES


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
    tested = [_tested(client, proposal_id) for proposal_id in found["proposals"]]
    if as_json:
        print_json(task)
    else:
        _report(client, found, tested)
    sys.exit(1 if found["problems"] else 0)


@click.group(cls=ListingGroup)
def proposals() -> None:
    """List, approve and reject proposed prompts. An ID may be shortened."""


def _tested(client: Client, proposal_id: str) -> Json:
    path = f"/api/proposals/{proposal_id}"
    if task_id := client.get(path)["test_task_id"]:
        follow(client, client.get(f"/api/tasks/{task_id}"))
    return client.get(path)


def _report(client: Client, found: Json, proposals: list[Json]) -> None:
    print_out(f"Agents: {_agents(found)}.")
    for slug in found["escalated"]:
        print_out(f"{slug} was escalated as critical.", "red")
    for proposal_id in found["followed_up"]:
        print_out(f"Followed up: {_headline(client.get(f'/api/proposals/{proposal_id}'))}")
    _show_remarks(found["notes"], "dim")
    _show_remarks(found["problems"], "red")
    for proposal in proposals:
        out.print()
        _show_proposal(proposal)


def _agents(found: Json) -> str:
    if found["agents"] is None:
        return "health not read"
    return ", ".join(f"{n} {status}" for status, n in found["agents"].items() if n) or "none"


def _show_remarks(remarks: list[Json], style: str) -> None:
    for remark in remarks:
        print_out(f"  {remark['agent'] or remark['part']}: {remark['message']}", style)


def _show_cycle(found: Json) -> None:
    done = f"{len(found['proposals'])} proposed, {len(found['escalated'])} escalated"
    when = local_time(found["created_at"])
    print_columns(when, found["state"], _agents(found), done, found["outcome"])
    _show_remarks(found["problems"], "red")


def _show_health(listed: Sequence[Json]) -> None:
    width = max((len(each["agent"]) for each in listed), default=0)
    for each in listed:
        reward = "unknown" if each["avg_reward"] is None else f"{each['avg_reward']:.3g}"
        errors = "unknown" if each["error_rate"] is None else percent(each["error_rate"])
        events = "unknown" if each["events"] is None else f"{each['events']:,}"
        figures = f"reward {reward:<8} errors {errors:<8} events {events}"
        print_out(f"{each['agent']:<{width}}  {each['status']:<15}  {figures}")
    if not listed:
        print_out("There is no agent yet. Its first event or prompt creates one.")


def _headline(proposal: Json) -> str:
    state, follow_up = proposal["state"], proposal["follow_up"]
    if follow_up:
        state += f", {proposal['outcome']} (verdict: {follow_up['verdict']})"
    when, name = local_time(proposal["created_at"]), f"{proposal['agent']} v{proposal['version']}"
    return f"{short_id(proposal['id'])}  {when}  {name}  {state}"


def _show_proposal(proposal: Json) -> None:
    print_out(_headline(proposal), "bold")
    print_diff(diff_lines(proposal["diff"]))
    test = proposal["test"]
    lines = [proposal["reason"], test["summary"], *test["notes"], *proposal["warnings"]]
    if proposal["decided_by"]:
        when = local_time(proposal["decided_at"])
        lines.append(f"{proposal['decided_by']} {proposal['state']} it at {when}.")
    lines.append(proposal["decision_reason"])
    if follow_up := proposal["follow_up"]:
        comparison = follow_up["comparison"]
        lines += [follow_up["summary"], *comparison["reasons"], comparison["caveat"]]
    if proposal["state"] == "pending":
        short = short_id(proposal["id"])
        lines.append(f"Next: `ratchet proposals approve {short}`, or `reject {short} --reason …`.")
    print_out("\n".join(["", *filter(None, lines)]))


list_command(
    cycle,
    "list",
    "List cycles, newest first.",
    "/api/cycles",
    limit_option(20),
    row=_show_cycle,
    empty="No cycle has run. `ratchet cycle` runs one now.",
    first_page=True,
)
list_command(
    cycle,
    "health",
    "Show each agent's mean reward and error rate over the last 24 hours.",
    "/api/health/agents",
    table=_show_health,
    query={"limit": 1000},
)
list_command(
    proposals,
    "list",
    "List proposals, newest first.",
    "/api/proposals",
    click.option("--state", type=click.Choice(PROPOSAL_STATES)),
    click.option("--agent", metavar="SLUG"),
    row=lambda proposal: print_out(_headline(proposal)),
    empty="No proposals. A cycle writes one when an agent's rewards are low.",
)
_proposal_argument = click.argument("proposal", metavar="ID")
show_command(
    proposals,
    "show",
    "Show a proposal's diff, its test, and what came of it.",
    "/api/proposals/{proposal_id}",
    _proposal_argument,
    view=_show_proposal,
)
action_command(
    proposals,
    "approve",
    "Make a proposal's draft the active prompt.",
    "/api/proposals/{proposal_id}/approve",
    _proposal_argument,
    view="{agent} v{version} is active. Agents fetch it when they next start.\n"
    "The first cycle after 24 hours follows it up.",
)
action_command(
    proposals,
    "reject",
    "Turn a proposal down.",
    "/api/proposals/{proposal_id}/reject",
    _proposal_argument,
    click.option("--reason", help="It becomes a lesson, which the next proposal sees."),
    view="Rejected. The prompt of {agent} stays as it is.",
)
