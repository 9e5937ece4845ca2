"""ratchet fix: reproduces a bug, and repairs it."""

from pathlib import Path

import click

from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import choose_agent, find_issue
from app.interfaces.cli.optimize import add_and_detect
from app.interfaces.cli.options import (
    auto_resume_option,
    json_option,
    limit_options,
    project_option,
    which_agent_option,
)
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import (
    editor_option,
    hand_over_editor,
    hand_over_variables,
    shell_brain,
    shell_path,
)
from schemas.agents import DEFAULT_MAX_CALLS


@click.command()
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option("--issue", metavar="ISSUE", help="An issue's id, or the start of one.")
@click.option("--trace", metavar="TRACE", help="The id of a stored trace that shows the bug.")
@click.option(
    "--description", "-d", metavar="TEXT", help="The input, what happens, and what should."
)
@which_agent_option
@project_option
@editor_option
@limit_options("The most runs of checks and calls to the agent.", DEFAULT_MAX_CALLS)
@click.option(
    "--quality-margin",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.10,
    show_default=True,
    help="The loss of quality to rule out, where the agent has an evaluator.",
)
@auto_resume_option
@json_option
def fix(
    path: Path | None,
    issue: str | None,
    trace: str | None,
    description: str | None,
    agent: str | None,
    project: str | None,
    editor: str | None,
    quality_margin: float,
    auto_resume: bool,
    as_json: bool,
    **limits: float | None,
) -> None:
    """Reproduce a bug with a regression check, and verify a repair.

    PATH adds the project. Leave it out for a project that Ratchet knows.
    """
    if [issue, trace, description].count(None) != 2:
        raise click.UsageError("Give exactly one of --issue, --trace and --description.")
    folder, brain = path and existing_folder(path), shell_brain()
    client = Client.connect()
    known = client.get(f"/api/issues/{find_issue(client, issue)}") if issue is not None else None
    if folder:
        project, _ = add_and_detect(client, folder, as_json)
    elif not client.get("/api/projects", limit=1)["items"]:
        raise InvalidInput("There is no project yet. Name its folder: ratchet fix PATH …")
    if known:
        project, agent = project or known["project_id"], agent or known["agent_id"]
    chosen = choose_agent(client, project, agent)
    hand_over_variables(client, chosen)
    request: Json = {
        "issue_id": known and known["id"],
        "trace_id": trace,
        "description": description,
        "quality_margin": quality_margin,
        "limits": limits,
        "brain": brain,
        "editor": hand_over_editor(client, f"/api/projects/{chosen['project_id']}", editor),
        "shell_path": shell_path(),
        "auto_resume": auto_resume,
    }
    task = client.post(f"/api/agents/{chosen['id']}/fix", request)
    report_task(client, follow(client, task), as_json)
