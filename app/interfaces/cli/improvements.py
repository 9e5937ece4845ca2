"""ratchet improvements and checks: what Go and Fix leave behind."""

import os
import shlex
import sys

import click

from app.core.diffs import diff_lines
from app.core.text import counted
from app.core.unknowns import without_none
from app.interfaces.cli.blind_review import review
from app.interfaces.cli.builder import ListingGroup, action_command, show_command
from app.interfaces.cli.client import UNTIL_DONE, Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import agents_of, choose_project, find_improvement
from app.interfaces.cli.options import agent_option, json_option, limit_options, project_option
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import shell_brain
from app.interfaces.cli.terminal import (
    new_table,
    out,
    plain,
    print_columns,
    print_diff,
    print_items,
    print_json,
    print_list,
    print_out,
)
from app.interfaces.presentation import local_time, short_id, short_revision, verdict
from schemas.agents import DEFAULT_MAX_CALLS

improvement_argument = click.argument("improvement")
test_option = click.option(
    "--with-test", is_flag=True, help="Add a repair's regression check as a test file."
)


@click.group(cls=ListingGroup)
def improvements() -> None:
    """List, show, select and take the changes that Go and Fix tested.

    An IMPROVEMENT is an id, or the start of one.
    """


@improvements.command("list")
@project_option
@agent_option
@json_option
def list_improvements(project: str | None, agent: str | None, as_json: bool) -> None:
    """List finalists and repairs, newest first. This is the default."""
    client = Client.connect()
    listed = [
        {**improvement, "agent": each["name"]}
        for each in agents_of(client, choose_project(client, project), agent)
        for improvement in client.all(f"/api/agents/{each['id']}/improvements")
    ]
    listed.sort(key=lambda improvement: improvement["created_at"], reverse=True)
    if as_json:
        print_items(listed)
        return
    if not listed:
        print_out("There are no improvements. `ratchet optimize` and `ratchet fix` look for some.")
        return
    table = new_table("Id", "Agent", "Goal", "State", "Change")
    for each in listed:
        is_selected = each["selected_at"] and each["verified"]
        state = "selected" if is_selected else verdict(each["verified"]).lower()
        if each["failed_again_id"]:
            state += ", failed on a fresh holdout"
        table.add_row(
            short_id(each["id"]), plain(each["agent"]), each["goal"], state, plain(each["summary"])
        )
    out.print(table, soft_wrap=False)


@improvements.command()
@improvement_argument
@click.option("--branch", is_flag=True, help="Also add the tested commit to your repository.")
@click.option("--name", metavar="NAME", help="The new branch's name. Implies --branch.")
@test_option
@json_option
def select(
    improvement: str, branch: bool, name: str | None, with_test: bool, as_json: bool
) -> None:
    """Choose a verified improvement. Your files and HEAD stay as they are."""
    client = Client.connect()
    path = f"/api/improvements/{find_improvement(client, improvement)}"
    found = client.post(f"{path}/select")
    if not as_json:
        print_out(f"Selected: {found['summary']}")
    if branch or with_test or name is not None:
        found = client.post(f"{path}/branch", {"name": name, "with_test": with_test})
    if as_json:
        print_json(found)
    elif found["branch_state"] == "present":
        print_out(f"The branch {found['branch']} has the tested commit. To take it:")
        print_out(f"  git merge {shlex.quote(found['branch'])}", "bold")
    else:
        if found["branch_state"]:
            print_out(f"Its branch: {_branch(found)}")
        print_out("Your files are unchanged. To get the patch, a branch or a pull request:")
        print_out(f"  ratchet improvements patch {short_id(found['id'])}", "bold")
        print_out(f"  ratchet improvements select {short_id(found['id'])} --branch", "bold")
        print_out(f"  ratchet improvements pull-request {short_id(found['id'])}", "bold")


@improvements.command()
@improvement_argument
@test_option
def patch(improvement: str, with_test: bool) -> None:
    """Print an improvement's patch, byte for byte, for `git apply`."""
    client = Client.connect()
    path = f"/api/improvements/{find_improvement(client, improvement)}/patch"
    content = client.download(path, with_test=with_test)
    if out.is_terminal:
        print_diff(diff_lines(content.decode(errors="replace")))
    else:
        sys.stdout.buffer.write(content)


@improvements.command("pull-request")
@improvement_argument
@click.option("--base", metavar="BRANCH", help="The branch to merge into.")
@click.option("--remote", metavar="NAME", help="The git remote. Default: your branch's, or origin.")
@click.option("--provider", type=click.Choice(["github", "gitlab"]), help="For your own server.")
@click.option("--api-url", metavar="URL", help="Where that server's API is, if not as usual.")
@test_option
@click.option("--dry-run", is_flag=True, help="Show its text, and send nothing.")
@json_option
def pull_request(improvement: str, dry_run: bool, as_json: bool, **options: object) -> None:
    """Push a selected improvement, and open a draft pull request on GitHub or GitLab.

    The token is GITHUB_TOKEN or GITLAB_TOKEN, from this shell or the project's secrets.
    """
    client, given = Client.connect(), without_none(options)
    path = f"/api/improvements/{find_improvement(client, improvement)}/pull-request"
    plan = client.get(path, **given)
    if dry_run and as_json:
        print_json(plan)
    elif dry_run:
        print_out(f"{plan['title']} ({plan['branch']}, to {plan['repository']})", "bold")
        print_out(f"\n{plan['body']}")
    else:
        token = next(filter(None, map(os.environ.get, plan["token_variables"])), None)
        task = follow(client, client.post(path, {**given, "token": token}))
        report_task(client, task, as_json)
        if not as_json:
            start = "Opened a draft" if task["result"]["is_new"] else "It already has a"
            print_out(f"{start} pull request: {task['result']['url']}")
            record = f"--release NAME --improvement {short_id(task['result']['improvement_id'])}"
            print_out("Once it is merged and runs in production, in the folder of that commit:")
            print_out(f"  ratchet deployments record {record}", "bold")


@improvements.command()
@improvement_argument
@limit_options("The most calls to the agent.", DEFAULT_MAX_CALLS)
@json_option
def verify(improvement: str, as_json: bool, **limits: float | None) -> None:
    """Test an improvement again, on traces that arrived after its search."""
    body = {"limits": limits, "brain": shell_brain()}
    client = Client.connect()
    route = f"/api/improvements/{find_improvement(client, improvement)}/verify"
    task = client.post(route, body, timeout=UNTIL_DONE)
    report_task(client, follow(client, task), as_json)


def _not_reviewed(found: Json) -> str | None:
    command = f"ratchet improvements review {short_id(found['id'])}"
    return f"None yet. To check the gain: `{command}`." if found["can_be_reviewed"] else None


def _branch(found: Json) -> str | None:
    name, select = found["branch"], f"ratchet improvements select {short_id(found['id'])}"
    return {
        "present": name,
        "deleted": f"deleted. To make it again: `{select} --branch`.",
        "rewritten": f"{name} has lost the tested commit. For another: `{select} --name NAME`.",
        "unknown": f"{name} was made, but the repository cannot be read now.",
    }.get(found["branch_state"])


def _show_improvement(found: Json) -> None:
    print_out(found["summary"], "bold")
    selected = (
        found["selected_at"] and f"{local_time(found['selected_at'])}, {found['selected_by']}"
    )
    for label, value in {
        "Id": found["id"],
        "Goal": found["goal"],
        "Verdict": f"{verdict(found['verified'])}. {found['reason']}",
        "Review": found["review"]["summary"] if found["review"] else _not_reviewed(found),
        "Tested": f"{found['revision']}, on top of {found['base_revision'][:12]}",
        "Issue": found["issue_id"],
        "Task": found["task_id"],
        "Selected": selected or "no",
        "Branch": _branch(found),
        "Request": found["pull_request_url"],
    }.items():
        if value:
            out.print(plain(f"{label:<9}", "dim"), plain(value))
    out.print()
    if found["patch"]:
        print_diff(diff_lines(found["patch"]))


@click.group(cls=ListingGroup)
def checks() -> None:
    """List, read and retire the regression checks that Fix wrote.

    A CHECK is an id, or the start of one.
    """


@checks.command("list")
@project_option
@agent_option
@click.option("--all", "everything", is_flag=True, help="Retired ones too.")
@json_option
def list_checks(project: str | None, agent: str | None, everything: bool, as_json: bool) -> None:
    """List the checks in force. This is the default."""
    client = Client.connect()
    agents = agents_of(client, choose_project(client, project), agent)
    names = {each["id"]: each["name"] for each in agents}
    known = [check for one in agents for check in client.all(f"/api/agents/{one['id']}/checks")]
    listed = [each for each in known if everything or not each["retired_at"]]

    def show(check: Json) -> None:
        title = f"{names[check['agent_id']]}: {check['title']}"
        print_columns(short_id(check["id"]), f"{_check_state(check):<10}", title)

    empty = "No regression check is in force. `ratchet fix` writes one for each bug."
    print_list(listed, show, empty, as_json)


def _show_check(found: Json) -> None:
    print_out(found["title"], "bold")
    print_out(
        f"{found['id']}  {_check_state(found)}, {counted(found['runs'], 'run')} for each change"
    )
    print_out(f"At {short_revision(found['base_revision'])} it failed with: {found['failure']}")
    if found["retired_at"]:
        note = f": {found['retired_reason']}" if found["retired_reason"] else "."
        when = local_time(found["retired_at"])
        print_out(f"Retired by {found['retired_by']} at {when}{note}")
    name, code = next(iter(found["files"].items()))
    out.print(plain(f"\n{name}", "bold"), plain(code.rstrip()), sep="\n")


def _check_state(check: Json) -> str:
    if check["retired_at"]:
        return "retired"
    return "repaired" if check["improvement_id"] else "unrepaired"


improvements.add_command(review)
show_command(
    improvements,
    "show",
    "Show an improvement's verdict, commits and diff.",
    "/api/improvements/{improvement_id}",
    improvement_argument,
    view=_show_improvement,
)
show_command(
    checks,
    "show",
    "Show a check with its code.",
    "/api/checks/{check_id}",
    click.argument("check"),
    view=_show_check,
)
action_command(
    checks,
    "retire",
    "Stop a check from guarding later changes.",
    "/api/checks/{check_id}/retire",
    click.argument("check"),
    click.option("--reason", metavar="TEXT", help="Why."),
    view="Retired: {title}",
)
