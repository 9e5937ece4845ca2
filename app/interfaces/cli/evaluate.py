"""ratchet eval: scores a revision, and tells CI by its exit code."""

import sys
from pathlib import Path
from typing import Any

import click

from app.core.errors import RatchetError
from app.core.folders import existing_folder
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import choose_agent, choose_project
from app.interfaces.cli.options import (
    LIMITS,
    json_option,
    limit_options,
    repeats_option,
    which_agent_option,
    yes_option,
)
from app.interfaces.cli.reports import report_task, show_breakdown, spend
from app.interfaces.cli.shell import hand_over_variables, shell_brain, shell_path
from app.interfaces.cli.terminal import new_table, out, plain, print_error, print_notes, print_out
from app.interfaces.presentation import percent, points, short_revision

_EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 3}
_COULD_NOT_RUN = 2
_STYLES = {"passed": "bold green", "failed": "bold red", "inconclusive": "bold yellow"}
_SHOWN_CASES = 5


@click.command("eval")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--project", metavar="PROJECT", help="A project's name or id, in place of PATH.")
@which_agent_option
@click.option("--revision", metavar="REV", default="HEAD", show_default=True, help="What to score.")
@click.option("--against", metavar="REV", help="Fail on a clear regression from this revision.")
@click.option("--min-score", type=click.FloatRange(0, 1), metavar="SHARE", help="Fail below it.")
@click.option("--freeze-from", metavar="REV", help="Freeze the evaluator from this revision.")
@click.option("--evaluator", "evaluator_id", type=click.UUID, help="In place of the latest.")
@click.option("--with-train", is_flag=True, help="Score the training cases too.")
@repeats_option
@yes_option
@limit_options("The most calls to the agent.")
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Score a commit of the agent in PATH with the cases of its last Go, and run its checks.

    Exits with 0 when it passes, 1 when it fails, 2 when it could not run, and 3 when too many
    cases stay unscored. It never opens the holdout.
    """
    try:
        client = Client.connect()
        task = follow(client, _start(client, **options))
        report_task(client, task, as_json)
    except RatchetError as error:
        print_error(error)
        sys.exit(_COULD_NOT_RUN)
    if not as_json:
        _show(task)
    sys.exit(_EXIT_CODES[task["result"]["outcome"]])


def _start(
    client: Client, path: Path, project: str | None, agent: str | None, **options: Any
) -> Json:
    brain = shell_brain()
    found = (
        choose_project(client, project)
        if project
        else client.post("/api/projects", {"path": str(existing_folder(path))})
    )
    route = f"/api/projects/{found['id']}"
    if not client.all(f"{route}/agents", inactive=True):
        report_task(client, follow(client, client.post(f"{route}/detect")), as_json=False)
    chosen = choose_agent(client, found["id"], agent)
    hand_over_variables(client, chosen)
    limits = {name: options.pop(name) for name in LIMITS}
    request = {
        **options,
        "evaluator_id": options["evaluator_id"] and str(options["evaluator_id"]),
        "limits": limits,
        "brain": brain,
        "shell_path": shell_path(),
        # Nobody is there to resume it.
        "auto_resume": True,
    }
    return client.post(f"/api/agents/{chosen['id']}/evaluate", request)


def _show(task: Json) -> None:
    result = task["result"]
    comparison = result["comparison"] or {}
    heading = f"Evaluator {result['evaluator_version']}, {result['cases']} cases"
    table = new_table(heading, "Score", "95% interval")
    sides = (result["against"], comparison.get("score")), (result["revision"], result["score"])
    revisions = [revision or "" for revision, _ in sides]
    for revision, score in sides:
        if score:
            interval = f"{percent(score['low'])} to {percent(score['high'])}"
            table.add_row(short_revision(revision, revisions), percent(score["estimate"]), interval)
    if comparison.get("change"):
        change = {name: points(value) for name, value in comparison["change"].items()}
        table.add_row(
            f"Change (won {comparison['won']}, lost {comparison['lost']})",
            f"{change['estimate']} points",
            f"{change['low']} to {change['high']}",
        )
    if table.rows:
        out.print(table, soft_wrap=False)
        show_breakdown(result, *(short_revision(each, revisions) for each in revisions))
        out.print()
    outcome = result["outcome"]
    if outcome != "passed":
        _show_cases(result["worst_cases"][:_SHOWN_CASES])
    out.print(plain(f"{outcome.title()}.", _STYLES[outcome]), plain(result["reason"]))
    print_notes(result["notes"])
    print_out(spend(task["spent"]), "dim")


def _show_cases(cases: list[Json]) -> None:
    table = new_table("Input", "Expected", "Got", "Why")
    for case in cases:
        cells = case["input"], case["expected"], case["output"] or case["error"], case["feedback"]
        table.add_row(*(plain(cell or "") for cell in cells))
    if cases:
        out.print(table, "", soft_wrap=False)
