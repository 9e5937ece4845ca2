"""ratchet optimize: adds the project, detects its agents, runs Go and reports."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from app.config import CONFIG_FILE, EXAMPLE
from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.core.model_names import ModelName
from app.core.settings import settings
from app.core.text import storable
from app.core.unknowns import without_none
from app.integrations.case_files import AmbiguousColumns, ColumnChoice, read_case_file
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import ask_person, follow, is_attended
from app.interfaces.cli.lookups import choose_dataset, entry_agents, find_issue
from app.interfaces.cli.options import (
    LIMITS,
    auto_resume_option,
    column_options,
    json_option,
    limit_options,
    repeats_option,
    which_agent_option,
    yes_option,
)
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import (
    editor_option,
    hand_over_editor,
    hand_over_variables,
    shell_brain,
)
from schemas.agents import DEFAULT_MAX_CALLS, GOALS

_SHARE = click.FloatRange(0, 1)


@dataclass(frozen=True)
class GoRequest:
    """What the command line needs to start a Go."""

    folder: Path
    shell_path: str | None
    agent: str | None = None
    cases: Path | None = None
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    dataset: str | None = None
    editor: str | None = None
    issue: str | None = None
    # Otherwise the project is the issue's.
    adds_folder: bool = True
    # Further fields, as the API takes them.
    body: Json = field(default_factory=dict)


@click.command()
@click.argument("path", type=click.Path(path_type=Path), required=False)
@which_agent_option
@click.option("--goal", type=click.Choice(GOALS), default=GOALS[0], show_default=True)
@click.option("--issue", metavar="ISSUE", help="Improve on this issue, with cases from its traces.")
@click.option("--details", metavar="TEXT", help="Advice for Ratchet's model.")
@click.option(
    "--cases",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A CSV, TSV, JSON, JSONL, YAML or xlsx file of cases, in place of any other.",
)
@column_options
@click.option("--dataset", metavar="DATASET", help="A stored dataset, by its name or id.")
@click.option("--scorer", metavar="NAME", help=f"In place of `scorer` in {CONFIG_FILE}.")
@click.option(
    "--env", metavar="NAME", multiple=True, help="Grant this environment variable too, as a secret."
)
@click.option("--agent-model", metavar="MODEL", help=f"In place of `model` in {CONFIG_FILE}.")
@editor_option
@click.option(
    "--min-effect",
    type=_SHARE,
    metavar="SHARE",
    help="The least gain that counts. 0.05 is 5 points of a score, or 5% of latency or cost.",
)
@click.option(
    "--quality-margin",
    type=_SHARE,
    metavar="SHARE",
    help="How much quality another goal may cost, 0.10 by default.",
)
@repeats_option
@limit_options("The most calls to the agent, verification included.", DEFAULT_MAX_CALLS)
@yes_option
@auto_resume_option
@json_option
def optimize(path: Path | None, issue: str | None, as_json: bool, **options: Any) -> None:
    """Start a Go: search for a better version of the agent in PATH, and verify it.

    What ratchet.toml does not say, Go drafts: the runner, the cases and the scorer. PATH is
    by default the current folder, or with --issue the issue's project.
    """
    if options["cases"] and options["dataset"]:
        raise InvalidInput("Give --cases or --dataset, and not both.")
    columns = ColumnChoice(*(options.pop(f"{of}_column") for of in ("input", "expected", "group")))
    if columns != ColumnChoice() and not options["cases"]:
        raise InvalidInput("The --…-column options are for the file that --cases names.")
    if options["agent_model"]:
        ModelName.parse(options["agent_model"])
    choices = {name: options.pop(name) for name in ("agent", "cases", "dataset", "editor")}
    limits = {name: options.pop(name) for name in LIMITS}
    given = {name: value for name, value in options.items() if value not in (None, ())}
    folder = existing_folder(path or Path())
    request = GoRequest(folder, os.environ.get("PATH"), columns=columns, **choices)
    request = replace(request, issue=issue, adds_folder=bool(path) or issue is None)
    run_go(replace(request, body={**given, "limits": limits}), as_json)


def run_go(request: GoRequest, as_json: bool) -> Json:
    """Add the project, detect its agents, run Go, report on it, and return its task."""
    upload = _upload(request, request.cases) if request.cases else None
    brain = shell_brain()
    client = Client.connect()
    issue: Json = {}
    if request.issue is not None:
        issue = client.get(f"/api/issues/{find_issue(client, request.issue)}")
    project_id, notes = (
        add_and_detect(client, request.folder, as_json)
        if request.adds_folder
        else (issue["project_id"], [])
    )
    project = f"/api/projects/{project_id}"
    request = replace(request, agent=request.agent or issue.get("agent_name"))
    agent = _choose(client.all(f"{project}/agents"), request, notes)
    if request.body.get("agent_model"):
        # Ratchet serves that model, so the provider's variables are of no use.
        agent["variables"] = (agent["config"] or {}).get("env", [])
    hand_over_variables(client, agent, request.body.get("env", ()))
    dataset = upload and client.post(f"{project}/datasets", **upload)
    dataset = choose_dataset(client, project_id, request.dataset) if request.dataset else dataset
    go = {
        "goal": GOALS[0],
        **request.body,
        "dataset_id": dataset and dataset["id"],
        "issue_id": issue.get("id"),
        "brain": brain,
        "editor": hand_over_editor(client, project, request.editor),
        # A PATH means nothing on another machine.
        "shell_path": None if settings().url else request.shell_path,
    }
    task = follow(client, client.post(f"/api/agents/{agent['id']}/go", without_none(go)))
    report_task(client, task, as_json)
    return task


def add_and_detect(client: Client, folder: Path, as_json: bool) -> tuple[str, list[str]]:
    """Add a folder as a project and detect its agents. Return its id and the detection's notes."""
    project_id = client.post("/api/projects", {"path": str(folder)})["id"]
    detection = follow(client, client.post(f"/api/projects/{project_id}/detect"))
    if detection["state"] != "succeeded":
        report_task(client, detection, as_json)
    return project_id, detection["result"]["notes"]


def _upload(request: GoRequest, cases: Path) -> dict[str, Any]:
    try:
        content = cases.read_bytes()
    except OSError as error:
        raise InvalidInput(
            f"Cannot read {cases}: {error.strerror}. Give --cases a file of cases."
        ) from None
    # By its path in the project, the file can be hidden from the agent.
    file, folder = cases.resolve(), request.folder
    name = file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name
    columns = _clear_columns(content, name, request.columns) if is_attended() else request.columns
    chosen = {f"{role}_column": column for role, column in vars(columns).items() if column}
    return {"files": {"file": (name, content)}, "data": {**chosen, "path": storable(str(file))}}


def _clear_columns(content: bytes, name: str, columns: ColumnChoice) -> ColumnChoice:
    try:
        read_case_file(content, name, columns)
    except AmbiguousColumns as unclear:
        answer = ask_person(unclear.question, dict.fromkeys(unclear.candidates, ""))
        if answer is None:
            raise
        return _clear_columns(content, name, replace(columns, **{unclear.role: answer}))
    return columns


def _choose(agents: list[Json], request: GoRequest, notes: list[str]) -> Json:
    if not agents:
        advice = (
            f"No agent was found in {request.folder}. Describe yours in a {CONFIG_FILE} there:\n"
        )
        raise InvalidInput("\n".join([advice, EXAMPLE, *notes]))
    if request.agent:
        fitting = [agent for agent in agents if agent["name"] == request.agent]
    else:
        fitting = entry_agents([agent for agent in agents if agent["config"]] or agents)
    if len(fitting) > 1 and is_attended():
        places = {agent["name"]: agent["path"] or "" for agent in fitting}
        chosen = ask_person("Which agent should Ratchet improve?", places)
        fitting = [agent for agent in fitting if chosen in (None, agent["name"])]
    if len(fitting) != 1:
        problem = (
            f"There is no agent named {request.agent}"
            if request.agent
            else "The project has several agents"
        )
        names = ", ".join(agent["name"] for agent in fitting or agents)
        raise InvalidInput("\n".join([f"{problem}. Choose one with --agent: {names}.", *notes]))
    return fitting[0]
