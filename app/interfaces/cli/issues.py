"""ratchet issues."""

from typing import Any

import click

from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.issue_report import needs_attention, show_issue, show_issues
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.record_choice import issue_path
from app.interfaces.cli.terminal import json_option, out, plain, print_items, print_json
from schemas.traces import STATUSES

issue_argument = click.argument("issue")
all_option = click.option("--all", "everything", is_flag=True, help="Closed and ignored ones too.")
note_option = click.option("--note", metavar="TEXT", help="Why.")


@click.group(invoke_without_command=True)
@project_option
@all_option
@json_option
@click.pass_context
def issues(context: click.Context, /, **options: Any) -> None:
    """List, show and triage the issues that assessments found.

    An ISSUE is an id, or the start of one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_issues, **options)


@issues.command("list")
@project_option
@all_option
@json_option
def list_issues(project: str | None, everything: bool, as_json: bool) -> None:
    """List open issues, and closed ones that are back. This is the default."""
    client = Client.connect()
    known = client.all(f"/api/projects/{choose_project(client, project)['id']}/issues")
    listed = [issue for issue in known if everything or needs_attention(issue)]
    if as_json:
        print_items(listed)
    elif listed:
        show_issues(listed)
        out.print("To reproduce and repair one: ratchet fix --issue ID", style="dim")
    elif known:
        out.print("No issue is open. --all lists the closed and ignored ones.")
    else:
        out.print("There are no issues. `ratchet assess` looks for some.")


@issues.command()
@issue_argument
@json_option
def show(issue: str, as_json: bool) -> None:
    """Show an issue with its evidence."""
    client = Client.connect()
    found = client.get(issue_path(client, issue))
    if as_json:
        print_json(found)
    else:
        show_issue(client, found)


@issues.command()
@issue_argument
@click.argument("trace_id")
@click.argument("verdict", type=click.Choice(("recurs", "absent")))
@note_option
@json_option
def review(issue: str, trace_id: str, verdict: str, note: str | None, as_json: bool) -> None:
    """Say whether an issue recurs in a trace."""
    body = {"trace_id": trace_id, "recurs": verdict == "recurs", "note": note}
    _post(issue, "reviews", body, as_json, "The review holds until the trace changes.")


@issues.command()
@issue_argument
@click.option("--name", help="The name of a span, or of its tool.")
@click.option("--status", type=click.Choice(STATUSES), help="That span's status.")
@click.option("--contains", metavar="TEXT", help="Text in that span's output or error.")
@click.option("--withdraw", is_flag=True, help="Withdraw the rule, and its reviews.")
@json_option
def rule(issue: str, withdraw: bool, as_json: bool, **span: str | None) -> None:
    """Accept a rule that reviews traces: a span as described, or else the rule that found it."""
    if withdraw and any(span.values()):
        raise click.UsageError("--withdraw takes no description of a span.")
    if withdraw:
        _post(issue, "rule/withdraw", None, as_json, "The rule and its reviews were withdrawn.")
    else:
        _post(
            issue,
            "rule",
            span,
            as_json,
            "It reviewed the newest traces, and will at each assessment.",
        )


def _triage_command(action: str, state: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @issue_argument
    @note_option
    @json_option
    def decide(issue: str, note: str | None, as_json: bool) -> None:
        _post(issue, action, {"note": note}, as_json, f"The issue is {state}.")

    return decide


issues.add_command(_triage_command("close", "closed", "Close an issue. A recurrence is shown."))
issues.add_command(_triage_command("ignore", "ignored", "Never recommend an issue again."))
issues.add_command(_triage_command("reopen", "open", "Reopen a closed or ignored issue."))


def _post(issue: str, action: str, body: Json | None, as_json: bool, done: str) -> None:
    client = Client.connect()
    reply = client.post(f"{issue_path(client, issue)}/{action}", body)
    if as_json:
        print_json(reply)
    else:
        out.print(plain(done))
