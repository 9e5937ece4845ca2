"""ratchet deployments."""

from pathlib import Path
from typing import Any
from uuid import UUID

import click

from app.core.errors import InvalidInput
from app.integrations.git import GitFailed, git_in
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_agent, project_option
from app.interfaces.cli.record_choice import full_id
from app.interfaces.cli.terminal import json_option, out, plain, print_items, print_json, short_time

agent_argument = click.argument("agent", required=False)
deployment_argument = click.argument("deployment", type=click.UUID)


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
    path = f"/api/agents/{choose_agent(client, project, agent)['id']}"
    if start := declared["improvement_id"]:
        declared["improvement_id"] = full_id(
            start, "improvement", lambda: client.all(f"{path}/improvements")
        )
    body = {name: it for name, it in declared.items() if it}
    _show(client.post(f"{path}/deployments", body), as_json)


@deployments.command("list")
@agent_argument
@project_option
@json_option
def list_deployments(agent: str | None, project: str | None, as_json: bool) -> None:
    """List an agent's deployments, the last recorded first."""
    client = Client.connect()
    listed = client.all(f"/api/agents/{choose_agent(client, project, agent)['id']}/deployments")
    if as_json:
        print_items(listed)
        return
    for deployment in listed:
        _show(deployment, as_json)
    if not listed:
        out.print("There is no deployment yet. `ratchet deployments record` declares one.")


@deployments.command("time")
@deployment_argument
@click.argument("time")
@json_option
def enter_time(deployment: UUID, time: str, as_json: bool) -> None:
    """Enter the time of a deployment that only traces report, as in 2026-12-24T09:00Z."""
    path = f"/api/deployments/{deployment}/time"
    _show(Client.connect().post(path, {"deployed_at": time}), as_json)


@deployments.command()
@deployment_argument
@json_option
def withdraw(deployment: UUID, as_json: bool) -> None:
    """Withdraw a deployment that was recorded by mistake."""
    _show(Client.connect().post(f"/api/deployments/{deployment}/withdraw"), as_json)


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


def _show(deployment: Json, as_json: bool) -> None:
    if as_json:
        print_json(deployment)
        return
    when = deployment["deployed_at"]
    facts = [
        deployment["id"],
        short_time(when) if when else "reported by traces, without a time",
        f"{deployment['kind']} {deployment['release']} in {deployment['environment']}",
        deployment["revision"],
        deployment["improvement_id"] and f"improvement {deployment['improvement_id']}",
        deployment["withdrawn_at"] and "withdrawn",
    ]
    out.print(plain("  ".join(filter(None, facts))))
    if deployment["revision_note"]:
        out.print(plain(f"  {deployment['revision_note']}", "yellow"))
