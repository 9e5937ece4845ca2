"""ratchet proposals: read and decide on the prompts that cycles propose."""

import click

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import (
    json_option,
    out,
    plain,
    print_diff,
    print_items,
    print_json,
    short_id,
    short_time,
)
from schemas.approvals import PROPOSAL_STATES

_WHOLE_ID = 36


@click.group(invoke_without_command=True)
@click.option("--state", type=click.Choice(PROPOSAL_STATES))
@click.option("--agent", metavar="SLUG")
@json_option
@click.pass_context
def proposals(context: click.Context, state: str | None, agent: str | None, as_json: bool) -> None:
    """List, approve and reject proposed prompts. An ID may be shortened."""
    if context.invoked_subcommand is None:
        context.invoke(list_proposals, state=state, agent=agent, as_json=as_json)


@proposals.command("list")
@click.option("--state", type=click.Choice(PROPOSAL_STATES))
@click.option("--agent", metavar="SLUG")
@json_option
def list_proposals(state: str | None, agent: str | None, as_json: bool) -> None:
    """List proposals, newest first."""
    listed = Client.connect().all("/api/proposals", state=state or "", agent=agent or "")
    if as_json:
        print_items(listed)
        return
    for proposal in listed:
        out.print(plain(headline(proposal)))
    if not listed:
        out.print("No proposals. A cycle writes one when an agent's rewards are low.")


@proposals.command()
@click.argument("proposal_id", metavar="ID")
@json_option
def show(proposal_id: str, as_json: bool) -> None:
    """Show a proposal's diff, its test, and what came of it."""
    client = Client.connect()
    proposal = client.get(_path(client, proposal_id))
    if as_json:
        print_json(proposal)
    else:
        show_proposal(proposal)


@proposals.command()
@click.argument("proposal_id", metavar="ID")
@json_option
def approve(proposal_id: str, as_json: bool) -> None:
    """Make a proposal's draft the active prompt."""
    client = Client.connect()
    proposal = client.post(f"{_path(client, proposal_id)}/approve")
    if as_json:
        print_json(proposal)
        return
    active = f"{proposal['agent']} v{proposal['version']} is active."
    out.print(plain(f"{active} Agents fetch it when they next start."))
    out.print("The first cycle after 24 hours follows it up.")


@proposals.command()
@click.argument("proposal_id", metavar="ID")
@click.option("--reason", help="It becomes a lesson, which the next proposal sees.")
@json_option
def reject(proposal_id: str, reason: str | None, as_json: bool) -> None:
    """Turn a proposal down."""
    client = Client.connect()
    proposal = client.post(f"{_path(client, proposal_id)}/reject", {"reason": reason})
    if as_json:
        print_json(proposal)
    else:
        out.print(plain(f"Rejected. The prompt of {proposal['agent']} stays as it is."))


def headline(proposal: Json) -> str:
    state, follow_up = proposal["state"], proposal["follow_up"]
    if follow_up:
        state += f", {proposal['outcome']} (verdict: {follow_up['verdict']})"
    when, name = short_time(proposal["created_at"]), f"{proposal['agent']} v{proposal['version']}"
    return f"{short_id(proposal['id'])}  {when}  {name}  {state}"


def show_proposal(proposal: Json) -> None:
    out.print(plain(headline(proposal), "bold"))
    print_diff(proposal["diff"].split("\n"))
    test = proposal["test"]
    lines = [proposal["reason"], test["summary"], *test["notes"], *proposal["warnings"]]
    if proposal["decided_by"]:
        when = short_time(proposal["decided_at"])
        lines.append(f"{proposal['decided_by']} {proposal['state']} it at {when}.")
    lines.append(proposal["decision_reason"])
    if follow_up := proposal["follow_up"]:
        comparison = follow_up["comparison"]
        lines += [follow_up["summary"], *comparison["reasons"], comparison["caveat"]]
    if proposal["state"] == "pending":
        short = short_id(proposal["id"])
        lines.append(f"Next: `ratchet proposals approve {short}`, or `reject {short} --reason …`.")
    out.print(plain("\n".join(["", *filter(None, lines)])))


def _path(client: Client, wanted: str) -> str:
    wanted = wanted.strip().lower()
    if len(wanted) == _WHOLE_ID and wanted.replace("-", "").isalnum():
        return f"/api/proposals/{wanted}"
    ids = [
        it["id"] for it in client.all("/api/proposals") if wanted and it["id"].startswith(wanted)
    ]
    if not ids:
        raise NotFound(f"There is no proposal {wanted}. `ratchet proposals` lists them.")
    if len(ids) > 1:
        raise InvalidInput(f"Several proposals start with {wanted}. Give more of the id.")
    return f"/api/proposals/{ids[0]}"
