"""Shows issues, and what an assessment found."""

import json
import shlex

from app.core.text import counted, one_line
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import out, plain, short_id, short_time

_SEVERITY_STYLES = {"high": "bold red", "medium": "yellow", "low": "dim"}
_MOST_ISSUES = 20
_MOST_RECOMMENDATIONS = 5
_MOST_OCCURRENCES = 10


def show_assessment(client: Client, task: Json) -> None:
    result = task["result"]
    path = f"/api/projects/{result['project_id']}"
    project = client.get(path)
    found, new = set(result["issue_ids"]), set(result["new_issue_ids"])
    traces, issues = counted(result["traces"], "trace"), counted(len(found), "issue")
    news = f" ({len(new)} new, {counted(result['new_occurrences'], 'new occurrence')})"
    _say(f"Assessed {traces} of {project['name']}: {issues}{news if found else ''}.", "bold")
    if (diagnosis := result["diagnosis"]) and (diagnosis["traces"] or diagnosis["findings"]):
        read, kept = (
            counted(diagnosis["traces"], "trace"),
            counted(diagnosis["findings"], "finding"),
        )
        _say(f"The brain ({diagnosis['model']}) read {read}, and gave {kept} with citations.")
    for binding in result["bindings"]:
        _show_binding(binding)
    if any("selector" in binding["filled"] for binding in result["bindings"]):
        _say("To confirm a selector: ratchet agents edit AGENT --selector JSON", "dim")
    listed = [issue for issue in client.all(f"{path}/issues") if issue["id"] in found]
    if due := [issue for issue in listed if needs_attention(issue)]:
        out.print()
        show_issues(due, _MOST_ISSUES)
    if len(due) < len(listed):
        _say(f"Not shown: {len(listed) - len(due)} closed or ignored.", "dim")
    recommendations = client.get(f"{path}/recommendations", limit=_MOST_RECOMMENDATIONS)["items"]
    _show_recommendations(client, project, recommendations)
    if result["missing"] or result["notes"]:
        out.print()
    for missing in result["missing"]:
        _say(f"Partial, for lack of the {missing['what']}: {missing['message']}", "bold yellow")
    for note in result["notes"]:
        _say(f"Note: {note}")


def needs_attention(issue: Json) -> bool:
    return bool(issue["state"] == "open" or issue["recurrence_count"])


def show_issues(issues: list[Json], most: int | None = None) -> None:
    severities = list(_SEVERITY_STYLES)
    ordered = sorted(
        issues, key=lambda issue: (severities.index(issue["severity"]), -issue["occurrence_count"])
    )
    for issue in ordered[:most]:
        seen = counted(issue["occurrence_count"], "trace")
        agent = f"{issue['agent_name']}: " if issue["agent_name"] else ""
        state = "" if issue["state"] == "open" else f"  [{_state(issue)}]"
        out.print(
            short_id(issue["id"]),
            plain(f"{issue['severity']:<6}", _SEVERITY_STYLES[issue["severity"]]),
            plain(f"{seen:<10}  {one_line(agent + issue['title'])}{state}"),
            sep="  ",
        )
    if most and ordered[most:]:
        _say(f"… and {len(ordered) - most} more in `ratchet issues`.", "dim")


def show_issue(client: Client, issue: Json) -> None:
    _say(one_line(issue["title"]), "bold")
    agent = issue["agent_name"] or "no agent"
    _say(f"{issue['id']}  {issue['kind']}, {issue['severity']}, {agent}, {_state(issue)}")
    if issue["triaged_by"]:
        note = f": {issue['triage_note']}" if issue["triage_note"] else "."
        _say(f"Decided by {issue['triaged_by']} at {short_time(issue['triaged_at'])}{note}")
    if issue["review_rule"]:
        _say(f"A rule that {issue['review_rule']['accepted_by']} accepted reviews its traces.")
    if issue["advice"]:
        _say(f"\n{issue['advice']}")
    if issue["diagnosis"]:
        _show_diagnosis(issue["diagnosis"])
    _say(f"\nSeen in {counted(issue['occurrence_count'], 'trace')}:", "bold")
    for each in client.get(f"/api/issues/{issue['id']}/occurrences", limit=_MOST_OCCURRENCES)[
        "items"
    ]:
        where = " ".join(filter(None, (each["environment"], each["release"])))
        withdrawn = "  (the trace no longer shows it)" if each["withdrawn"] else ""
        _say(f"  {short_time(each['occurred_at'])}  {each['trace_id']}  {where}{withdrawn}")
        _say(f"    {one_line(each['detail'])}  Spans: {', '.join(each['span_ids'])}", "dim")
    if needs_attention(issue):
        _say(f"\nIf it is a bug in the agent's code: {_fix_command(issue['id'])}")


def _show_diagnosis(diagnosis: Json) -> None:
    _say(f"\nThe brain's diagnosis ({diagnosis['model']}), not verified:", "bold")
    for text in filter(None, (diagnosis["cause"], diagnosis["suggestion"])):
        _say(f"  {text}")
    for line in diagnosis["code"]:
        _say(f"  {line['path']}:{line['line']} at {line['revision'][:8]}", "dim")
    for span in diagnosis["spans"]:
        _say(f"  span {span['span_id']} of {span['trace_id']}", "dim")


def _show_binding(binding: Json) -> None:
    filled = binding["filled"]
    parts = [f"model {filled['model']}"] if "model" in filled else []
    if "tools" in filled:
        parts.append(f"tools {', '.join(filled['tools'])}")
    if "selector" in filled:
        parts.append(f"proposed selector {json.dumps(filled['selector'], ensure_ascii=False)}")
    _say(f"{'New agent' if binding['new'] else 'Agent'} {binding['name']}: {'; '.join(parts)}")


def _show_recommendations(client: Client, project: Json, recommendations: list[Json]) -> None:
    if recommendations:
        _say("\nWhat to do next", "bold")
    for rank, each in enumerate(recommendations, 1):
        _say(f"{rank}. {one_line(each['title'])}")
        _say(f"   {one_line(each['reason'])}", "dim")
        if each["available"]:
            _say(f"   {_command(client, project, each)}", "bold")
        elif each["issue_ids"]:
            evidence = f"ratchet issues show {short_id(each['issue_ids'][0])}"
            _say(f"   {each['obstacle']} The evidence: {evidence}")
        else:
            _say(f"   {each['obstacle']}")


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


def _state(issue: Json) -> str:
    back = counted(issue["recurrence_count"], "later trace")
    return f"closed, but back in {back}" if issue["recurrence_count"] else str(issue["state"])


def _say(text: str, style: str = "") -> None:
    out.print(plain(text, style))
