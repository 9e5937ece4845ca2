"""ratchet issues, and the report of an assessment."""

import json
import shlex
from functools import partial

import click

from app.core.text import counted, one_line
from app.interfaces.cli.builder import ListingGroup, action_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import find_issue, project_path
from app.interfaces.cli.options import json_option, project_option
from app.interfaces.cli.terminal import out, plain, print_items, print_notes, print_out, print_reply
from app.interfaces.presentation import (
    issue_share,
    issue_size,
    local_time,
    short_id,
    short_revision,
)
from schemas.traces import STATUSES

_SEVERITY_STYLES = {"high": "bold red", "medium": "yellow", "low": "dim"}
_MOST_ISSUES = 20
_MOST_RECOMMENDATIONS = 5
_MOST_OCCURRENCES = 10
# With fewer, too few of an issue's runs reach the holdout.
_FEWEST_RUNS_FOR_GO = 15


issue_argument = click.argument("issue")
note_option = click.option("--note", metavar="TEXT", help="Why.")


@click.group(cls=ListingGroup)
def issues() -> None:
    """List, show and triage the issues that assessments found.

    An ISSUE is an id, or the start of one.
    """


@issues.command("list")
@project_option
@click.option("--all", "everything", is_flag=True, help="Closed and ignored ones too.")
@json_option
def list_issues(project: str | None, everything: bool, as_json: bool) -> None:
    """List open issues, and closed ones that are back. This is the default."""
    client = Client.connect()
    known = client.all(f"{project_path(client, project)}/issues")
    listed = [issue for issue in known if everything or _needs_attention(issue)]
    if as_json:
        print_items(listed)
    elif listed:
        _show_issues(listed)
        print_out("To reproduce and repair one: ratchet fix --issue ID", "dim")
        print_out("To improve the prompts on its runs: ratchet optimize --issue ID", "dim")
    elif known:
        print_out("No issue is open. --all lists the closed and ignored ones.")
    else:
        print_out("There are no issues. `ratchet assess` looks for some.")


@issues.command()
@issue_argument
@json_option
def show(issue: str, as_json: bool) -> None:
    """Show an issue with its evidence."""
    client = Client.connect()
    found = client.get(f"/api/issues/{find_issue(client, issue)}")
    print_reply(found, partial(_show_issue, client), as_json)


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
        done = "It reviewed the newest traces, and will at each assessment."
        _post(issue, "rule", span, as_json, done)


for _action, _state_after, _summary in (
    ("close", "closed", "Close an issue. A recurrence is shown."),
    ("ignore", "ignored", "Never recommend an issue again."),
    ("reopen", "open", "Reopen a closed or ignored issue."),
):
    action_command(
        issues,
        _action,
        _summary,
        f"/api/issues/{{issue_id}}/{_action}",
        issue_argument,
        note_option,
        view=f"The issue is {_state_after}.",
    )


def show_assessment(client: Client, task: Json) -> None:
    """Show what an assessment found, and what to do next."""
    result = task["result"]
    path = f"/api/projects/{result['project_id']}"
    project = client.get(path)
    found, new = set(result["issue_ids"]), set(result["new_issue_ids"])
    traces, issues = counted(result["traces"], "trace"), counted(len(found), "issue")
    news = f" ({len(new)} new, {counted(result['new_occurrences'], 'new occurrence')})"
    print_out(f"Assessed {traces} of {project['name']}: {issues}{news if found else ''}.", "bold")
    if (diagnosis := result["diagnosis"]) and (diagnosis["traces"] or diagnosis["findings"]):
        read, kept = (
            counted(diagnosis["traces"], "trace"),
            counted(diagnosis["findings"], "finding"),
        )
        print_out(
            f"Ratchet's model ({diagnosis['model']}) read {read}, and gave {kept} with citations."
        )
    for binding in result["bindings"]:
        _show_binding(binding)
    if any("selector" in binding["filled"] for binding in result["bindings"]):
        print_out("To confirm a selector: ratchet agents edit AGENT --selector JSON", "dim")
    listed = [issue for issue in client.all(f"{path}/issues") if issue["id"] in found]
    if due := [issue for issue in listed if _needs_attention(issue)]:
        out.print()
        _show_issues(due, _MOST_ISSUES)
    if len(due) < len(listed):
        print_out(f"Not shown: {len(listed) - len(due)} closed or ignored.", "dim")
    recommendations = client.get(f"{path}/recommendations", limit=_MOST_RECOMMENDATIONS)["items"]
    _show_recommendations(client, project, recommendations, listed)
    if result["missing"] or result["notes"]:
        out.print()
    for missing in result["missing"]:
        print_out(
            f"Partial, for lack of the {missing['what']}: {missing['message']}", "bold yellow"
        )
    print_notes(result["notes"])


def _needs_attention(issue: Json) -> bool:
    return bool(issue["state"] == "open" or issue["recurrence_count"])


def _show_issues(issues: list[Json], most: int | None = None) -> None:
    severities = list(_SEVERITY_STYLES)
    ordered = sorted(
        issues, key=lambda issue: (severities.index(issue["severity"]), -issue["occurrence_count"])
    )
    for issue in ordered[:most]:
        seen = counted(issue["occurrence_count"], "trace")
        seen += f" ({issue_share(issue['size'])})" if issue["size"] else ""
        agent = f"{issue['agent_name']}: " if issue["agent_name"] else ""
        state = "" if issue["state"] == "open" else f"  [{_state(issue)}]"
        for each in _verified(issue)[:1]:
            state += f"  [verified {_kind(each)} {short_id(each['id'])}]"
        out.print(
            short_id(issue["id"]),
            plain(f"{issue['severity']:<6}", _SEVERITY_STYLES[issue["severity"]]),
            plain(f"{seen:<24}  {one_line(agent + issue['title'])}{state}"),
            sep="  ",
        )
    if most and ordered[most:]:
        print_out(f"… and {len(ordered) - most} more in `ratchet issues`.", "dim")


def _show_issue(client: Client, issue: Json) -> None:
    print_out(one_line(issue["title"]), "bold")
    agent = issue["agent_name"] or "no agent"
    print_out(f"{issue['id']}  {issue['kind']}, {issue['severity']}, {agent}, {_state(issue)}")
    if issue["triaged_by"]:
        note = f": {issue['triage_note']}" if issue["triage_note"] else "."
        print_out(f"Decided by {issue['triaged_by']} at {local_time(issue['triaged_at'])}{note}")
    if issue["review_rule"]:
        print_out(f"A rule that {issue['review_rule']['accepted_by']} accepted reviews its traces.")
    if issue["size"]:
        print_out(issue_size(issue["size"]))
    if issue["advice"]:
        print_out(f"\n{issue['advice']}")
    if issue["diagnosis"]:
        _show_diagnosis(issue["diagnosis"])
    print_out(f"\nSeen in {counted(issue['occurrence_count'], 'trace')}:", "bold")
    occurrences = client.get(f"/api/issues/{issue['id']}/occurrences", limit=_MOST_OCCURRENCES)
    for each in occurrences["items"]:
        where = " ".join(filter(None, (each["environment"], each["release"])))
        withdrawn = "  (the trace no longer shows it)" if each["withdrawn"] else ""
        print_out(f"  {local_time(each['occurred_at'])}  {each['trace_id']}  {where}{withdrawn}")
        print_out(f"    {one_line(each['detail'])}  Spans: {', '.join(each['span_ids'])}", "dim")
    for each in _verified(issue):
        print_out(f"\nIt has a verified {_kind(each)}: {one_line(each['summary'])}", "bold")
        print_out(f"  ratchet improvements show {short_id(each['id'])}")
    if _needs_attention(issue):
        print_out(f"\nIf it is a bug in the agent's code: {_fix_command(issue['id'])}")
        if issue["agent_name"] and issue["occurrence_count"] >= _FEWEST_RUNS_FOR_GO:
            print_out(f"If a better prompt could end it: {_go_command(issue['id'])}")


def _verified(issue: Json) -> list[Json]:
    return [it for it in issue["improvements"] if it["verified"] and not it["failed_again_id"]]


def _kind(improvement: Json) -> str:
    return "repair" if improvement["is_repair"] else "improvement"


def _show_diagnosis(diagnosis: Json) -> None:
    print_out(f"\nThe model's diagnosis ({diagnosis['model']}), not verified:", "bold")
    for text in filter(None, (diagnosis["cause"], diagnosis["suggestion"])):
        print_out(f"  {text}")
    for line in diagnosis["code"]:
        print_out(f"  {line['path']}:{line['line']} at {short_revision(line['revision'])}", "dim")
    for span in diagnosis["spans"]:
        print_out(f"  span {span['span_id']} of {span['trace_id']}", "dim")


def _show_binding(binding: Json) -> None:
    filled = binding["filled"]
    parts = [f"model {filled['model']}"] if "model" in filled else []
    if "tools" in filled:
        parts.append(f"tools {', '.join(filled['tools'])}")
    if "selector" in filled:
        parts.append(f"proposed selector {json.dumps(filled['selector'], ensure_ascii=False)}")
    print_out(f"{'New agent' if binding['new'] else 'Agent'} {binding['name']}: {'; '.join(parts)}")


def _show_recommendations(
    client: Client, project: Json, recommendations: list[Json], listed: list[Json]
) -> None:
    with_runs = {it["id"] for it in listed if it["occurrence_count"] >= _FEWEST_RUNS_FOR_GO}
    if recommendations:
        print_out("\nWhat to do next", "bold")
    for rank, each in enumerate(recommendations, 1):
        print_out(f"{rank}. {one_line(each['title'])}")
        print_out(f"   {one_line(each['reason'])}", "dim")
        if each["available"]:
            print_out(f"   {_command(client, project, each)}", "bold")
            if each["action"] == "fix" and each["issue_ids"][0] in with_runs:
                print_out(f"   Or, for a better prompt: {_go_command(each['issue_ids'][0])}")
        elif each["issue_ids"]:
            evidence = f"ratchet issues show {short_id(each['issue_ids'][0])}"
            print_out(f"   {each['obstacle']} The evidence: {evidence}")
        else:
            print_out(f"   {each['obstacle']}")


def _command(client: Client, project: Json, recommendation: Json) -> str:
    request = recommendation["request"]
    if recommendation["action"] == "fix":
        return _fix_command(request["body"]["issue_id"])
    if not project["path"]:
        return f"{request['method']} {request['path']} {json.dumps(request['body'])}"
    agent = client.get(f"/api/agents/{recommendation['agent_id']}")
    choices = ["--agent", agent["name"], "--goal", request["body"]["goal"]]
    return shlex.join(["ratchet", "optimize", project["path"], *choices])


def _fix_command(issue_id: str) -> str:
    return f"ratchet fix --issue {short_id(issue_id)}"


def _go_command(issue_id: str) -> str:
    return f"ratchet optimize --issue {short_id(issue_id)}"


def _state(issue: Json) -> str:
    back = counted(issue["recurrence_count"], "later trace")
    return f"closed, but back in {back}" if issue["recurrence_count"] else str(issue["state"])


def _post(issue: str, action: str, body: Json | None, as_json: bool, done: str) -> None:
    client = Client.connect()
    reply = client.post(f"/api/issues/{find_issue(client, issue)}/{action}", body)
    print_reply(reply, done, as_json)
