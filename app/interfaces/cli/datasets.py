"""ratchet datasets."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from app.core.errors import InvalidInput
from app.core.text import as_text, counted, shorten, storable
from app.interfaces.cli.builder import list_command
from app.interfaces.cli.client import UNTIL_DONE, Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import agent_path, choose_dataset, choose_project, find_issue
from app.interfaces.cli.options import column_options, json_option, project_option, window_options
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import shell_brain
from app.interfaces.cli.terminal import print_err, print_notes, print_out, print_reply
from app.interfaces.presentation import short_id
from schemas.datasets import FORMATS, SPLITS

_SKIP, _QUIT = "-", "."


@click.group()
def datasets() -> None:
    """Import, make, review and export cases. DATASET is a name, or the start of an id."""


@datasets.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@column_options
@project_option
@json_option
def import_file(file: Path, project: str | None, as_json: bool, **columns: str | None) -> None:
    """Import a CSV, TSV, JSON, JSONL, YAML or xlsx file."""
    client = Client.connect()
    route = f"/api/projects/{choose_project(client, project, Path.cwd().name)['id']}/datasets"
    chosen = {role: name for role, name in columns.items() if name}
    data = {**chosen, "path": storable(str(file.resolve()))}
    dataset = client.post(route, files={"file": (file.name, file.read_bytes())}, data=data)
    print_reply(dataset, _show, as_json)


@datasets.command("from-traces")
@click.argument("agent", required=False)
@click.option("--limit", type=int, metavar="N", default=500, show_default=True, help="Cases.")
@click.option("--issue", metavar="ISSUE", help="Focus on the runs that show this issue.")
@click.option("--low-score", "score_key", metavar="KEY", help="Focus on runs that score low on it.")
@click.option("--below", type=float, metavar="VALUE", help="What is low.")
@click.option("--errors", is_flag=True, help="Focus on the runs with an error.")
@window_options
@project_option
@json_option
def from_traces(
    agent: str | None, issue: str | None, project: str | None, as_json: bool, **body: Any
) -> None:
    """Make cases of what AGENT was asked in its traces, always with ordinary runs among them."""
    client = Client.connect()
    if issue is not None:
        known = client.get(f"/api/issues/{find_issue(client, issue)}")
        project, agent = project or known["project_id"], agent or known["agent_id"]
        body["issue_id"] = known["id"]
    route = f"{agent_path(client, project, agent)}/datasets/from-traces"
    print_reply(client.post(route, body, timeout=UNTIL_DONE), _show, as_json)


@datasets.command("fresh-holdout")
@click.argument("dataset")
@project_option
@json_option
def fresh_holdout(dataset: str, project: str | None, as_json: bool) -> None:
    """Copy a dataset from traces, with a new holdout of the traces that have arrived since."""
    client = Client.connect()
    route = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}/fresh-holdout"
    print_reply(client.post(route, timeout=UNTIL_DONE), _show, as_json)


@datasets.command("from-brain")
@click.argument("agent", required=False)
@click.option("--count", type=int, metavar="N", default=150, show_default=True)
@click.option("--label", metavar="DATASET", help="Write only this dataset's expected answers.")
@click.option("--details", metavar="TEXT", help="Advice for Ratchet's model.")
@click.option("--max-cost-usd", type=float, metavar="USD", help="The most spend. By default $10.")
@project_option
@json_option
def from_brain(
    agent: str | None, label: str | None, project: str | None, as_json: bool, **body: Any
) -> None:
    """Have Ratchet's model write cases for AGENT. They are model-labelled."""
    body["brain"] = shell_brain()
    client = Client.connect()
    body["dataset_id"] = label and choose_dataset(client, project, label)["id"]
    route = f"{agent_path(client, project, agent)}/datasets/from-brain"
    task = follow(client, client.post(route, body))
    report_task(client, task, as_json)
    if not as_json:
        _show(client.get(f"/api/datasets/{task['result']['dataset_id']}"))


@datasets.command()
@click.argument("dataset")
@click.option("--all", "accept_all", is_flag=True, help="Accept every answer without asking.")
@click.option("--add-to", metavar="DATASET", help="The new dataset holds these cases too.")
@project_option
@json_option
def review(
    dataset: str, accept_all: bool, add_to: str | None, project: str | None, as_json: bool
) -> None:
    """Accept or correct the answers from production or Ratchet's model, as a new dataset."""
    client = Client.connect()
    route = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}"
    body = {
        "accept_all": accept_all,
        "add_to": add_to and choose_dataset(client, project, add_to)["id"],
    }
    labels = None if accept_all else _ask_for_labels(client.all(f"{route}/cases"))
    if labels == []:
        raise InvalidInput("No answer was accepted, so there is no new dataset.")
    print_reply(client.post(f"{route}/accept", {**body, "labels": labels}), _show, as_json)


@datasets.command()
@click.argument("dataset")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(SPLITS), help="Only these cases.")
@project_option
def export(dataset: str, file: Path, split: str | None, project: str | None) -> None:
    """Write a dataset to a new FILE, whose name ends in .csv, .tsv, .json, .jsonl or .xlsx."""
    if (ending := file.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InvalidInput(f"Let the file's name end in one of: .{', .'.join(FORMATS)}.")
    if file.exists():
        raise InvalidInput(f"{file} exists, and Ratchet overwrites nothing. Name another file.")
    client = Client.connect()
    query = urlencode({"format": ending, **({"split": split} if split else {})})
    route = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}/export?{query}"
    file.write_bytes(client.download(route))
    print_out(f"Wrote {file}.")


def _ask_for_labels(cases: list[Json]) -> list[Json]:
    print_err(f"Enter accepts the answer. Or type the right one, {_SKIP} to skip, {_QUIT} to stop.")
    labels = []
    for case in (case for case in cases if case["expected"] is None or case["model_labelled"]):
        shown = case["production_answer"] if case["expected"] is None else case["expected"]
        print_err(f"\n{shorten(as_text(case['input']), 2000)}", "bold")
        print_err("(no answer)" if shown is None else shorten(as_text(shown), 2000))
        try:
            typed = click.prompt(">", "", show_default=False, prompt_suffix=" ", err=True).strip()
        except click.Abort:
            break
        if typed == _QUIT:
            break
        if typed != _SKIP and (typed or shown is not None):
            labels.append({"case_id": case["id"], "expected": typed or None})
    return labels


def _summary(dataset: Json) -> str:
    labels = "" if dataset["is_labelled"] else ", unlabelled"
    if dataset["model_labelled"]:
        labels = f", {dataset['model_labelled']:,} model-labelled"
    sides = ", ".join(f"{count:,} {split}" for split, count in dataset["split_counts"].items())
    cases = counted(dataset["case_count"], "case")
    taken = ", ".join(f"{role} `{it}`" for role, it in (dataset["columns"] or {}).items() if it)
    columns = f"; {taken}" if taken else ""
    return f"{dataset['id']}  {dataset['name']}: {cases} ({sides}){labels}{columns}"


def _show(dataset: Json) -> None:
    print_out(_summary(dataset))
    print_notes(dataset["notes"])
    if dataset["model_labelled"] or not dataset["is_labelled"]:
        print_out(
            f"To check or give the answers: ratchet datasets review {short_id(dataset['id'])}"
        )


list_command(
    datasets,
    "list",
    "List a project's datasets.",
    "/api/projects/{project_id}/datasets",
    project_option,
    row=lambda dataset: print_out(_summary(dataset)),
    empty="There is no dataset yet. `ratchet datasets import FILE` makes one.",
)
