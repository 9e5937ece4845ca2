"""ratchet deployments."""

from pathlib import Path
from typing import Any

import click

from app.core.errors import InvalidInput
from app.integrations.git import GitFailed, git_in
from app.interfaces.cli.builder import action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import agent_path, full_id
from app.interfaces.cli.options import json_option, project_option
from app.interfaces.cli.terminal import print_columns, print_out, print_reply
from app.interfaces.presentation import local_time

agent_argument = click.argument("agent", required=False)
deployment_argument = click.argument("deployment_id", metavar="DEPLOYMENT", type=click.UUID)


@click.group()
def deployments() -> None:
    """Record and list what runs in production. Ratchet deploys nothing."""


@deployments.command()
@agent_argument
@click.option("--release", required=True, metavar="NAME")
@click.option("--environment", default="production", show_default=True, metavar="NAME")
@click.option("--revision", metavar="HASH", help="By default, the HEAD of this folder.")
@click.option(
    "--at", "deployed_at", metavar="TIME", help="Such as 2026-12-24T09:00Z. By default, now."
)
@click.option("--improvement", "improvement_id", metavar="ID", help="One that was selected.")
@click.option("--rollback", "kind", flag_value="rollback", help="It undoes a release.")
@project_option
@json_option
def record(agent: str | None, project: str | None, as_json: bool, **declared: Any) -> None:
    """Declare a deployment that has taken place. Running it again records nothing new."""
    declared["revision"] = declared["revision"] or _head()
    client = Client.connect()
    path = agent_path(client, project, agent)
    if start := declared["improvement_id"]:
        declared["improvement_id"] = full_id(
            start, "improvement", client.all(f"{path}/improvements")
        )
    body = {name: it for name, it in declared.items() if it}
    print_reply(client.post(f"{path}/deployments", body), _show, as_json)
    if start and not as_json:
        print_out("To see its effect: `ratchet monitors analyze`, or first `ratchet monitors add`.")


def _head() -> str:
    try:
        head: str = git_in(Path.cwd()).rev_parse("HEAD", verify=True)
        is_dirty = git_in(Path.cwd()).status(porcelain=True, untracked_files="no")
    except GitFailed:
        raise InvalidInput("This folder has no git commit. Give --revision.") from None
    if is_dirty:
        raise InvalidInput(
            f"This folder has uncommitted changes, so {head[:12]} may not be what runs. "
            "Give --revision."
        )
    return head


def _show(deployment: Json) -> None:
    when = deployment["deployed_at"]
    print_columns(
        deployment["id"],
        local_time(when) if when else "reported by traces, without a time",
        f"{deployment['kind']} {deployment['release']} in {deployment['environment']}",
        deployment["revision"],
        deployment["improvement_id"] and f"improvement {deployment['improvement_id']}",
        deployment["withdrawn_at"] and "withdrawn",
    )
    if deployment["revision_note"]:
        print_out(f"  {deployment['revision_note']}", "yellow")


list_command(
    deployments,
    "list",
    "List an agent's deployments, the last recorded first.",
    "/api/agents/{agent_id}/deployments",
    agent_argument,
    project_option,
    row=_show,
    empty="There is no deployment yet. `ratchet deployments record` declares one.",
)
action_command(
    deployments,
    "time",
    "Enter the time of a deployment that only traces report, as in 2026-12-24T09:00Z.",
    "/api/deployments/{deployment_id}/time",
    deployment_argument,
    click.argument("deployed_at", metavar="TIME"),
    view=_show,
)
action_command(
    deployments,
    "withdraw",
    "Withdraw a deployment that was recorded by mistake.",
    "/api/deployments/{deployment_id}/withdraw",
    deployment_argument,
    view=_show,
)
