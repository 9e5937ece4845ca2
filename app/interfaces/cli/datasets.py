"""ratchet datasets."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from app.core.errors import InvalidInput, NotFound
from app.core.text import as_text, counted, one_line, shorten, storable
from app.core.unknowns import without_none
from app.interfaces.cli.builder import ListingGroup, list_command
from app.interfaces.cli.client import UNTIL_DONE, Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import agent_path, choose_dataset, choose_project, find_issue
from app.interfaces.cli.options import (
    column_options,
    json_option,
    project_option,
    together,
    window_options,
)
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import shell_brain
from app.interfaces.cli.terminal import (
    print_err,
    print_json,
    print_list,
    print_notes,
    print_out,
    print_reply,
)
from app.interfaces.presentation import short_id
from schemas.datasets import FORMATS, SPLITS

_SKIP, _QUIT = "-", "."
_value_options = together(
    click.option("--input", metavar="TEXT", help="What the agent gets."),
    click.option("--expected", metavar="TEXT", help="The expected answer."),
    click.option(
        "--set",
        "settings",
        metavar="FIELD=TEXT",
        multiple=True,
        help="Another column of a case file, such as turns, expected_tools or tags.",
    ),
)


@click.group(cls=ListingGroup)
def datasets() -> None:
    """Import, make, edit and export cases. DATASET is a name, or the start of an id."""


@datasets.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@column_options
@click.option("--version-of", metavar="DATASET", help="Make it this dataset's next version.")
@project_option
@json_option
def import_file(
    file: Path, version_of: str | None, project: str | None, as_json: bool, **columns: str | None
) -> None:
    """Import a CSV, TSV, JSON, JSONL, YAML or xlsx file. A changed one makes a new version."""
    client = Client.connect()
    route = f"/api/projects/{choose_project(client, project, Path.cwd().name)['id']}/datasets"
    chosen = {role: name for role, name in columns.items() if name}
    data = {**chosen, "path": storable(str(file.resolve()))}
    if version_of:
        data["version_of"] = choose_dataset(client, project, version_of)["id"]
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
    """Give a dataset from traces a new holdout, of the traces that have arrived since."""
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
@click.option("--add-to", metavar="DATASET", help="Add the accepted cases to this dataset too.")
@project_option
@json_option
def review(
    dataset: str, accept_all: bool, add_to: str | None, project: str | None, as_json: bool
) -> None:
    """Accept or correct the answers from production or Ratchet's model, as a new version."""
    client = Client.connect()
    route = _newest_route(client, project, dataset)
    body = {
        "accept_all": accept_all,
        "add_to": add_to and choose_dataset(client, project, add_to)["id"],
    }
    labels = None if accept_all else _ask_for_labels(client.all(f"{route}/cases"))
    if labels == []:
        raise InvalidInput("No answer was accepted, so there is no new version.")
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


@datasets.command()
@click.argument("dataset")
@click.option("--search", metavar="WORDS", help="Only the cases that hold these words.")
@click.option("--split", type=click.Choice(SPLITS), help="Only these cases.")
@project_option
@json_option
def cases(dataset: str, project: str | None, as_json: bool, **query: str | None) -> None:
    """List or search a dataset's cases, each with its number."""
    client = Client.connect()
    route = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}/cases"
    _print_items(client.all(route, **without_none(query)), _case_line, "No case fits.", as_json)


@datasets.command()
@click.argument("dataset")
@project_option
@json_option
def versions(dataset: str, project: str | None, as_json: bool) -> None:
    """List a dataset's versions, with who changed what and when."""
    client = Client.connect()
    route = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}/versions"
    _print_items(client.all(route), _version_line, "", as_json)


@datasets.command()
@click.argument("dataset")
@_value_options
@project_option
@json_option
def add(dataset: str, project: str | None, as_json: bool, **values: Any) -> None:
    """Add a case."""
    client = Client.connect()
    route = f"{_newest_route(client, project, dataset)}/cases"
    print_reply(client.post(route, _typed(**values), timeout=UNTIL_DONE), _show_change, as_json)


@datasets.command()
@click.argument("dataset")
@click.argument("number", type=int)
@_value_options
@project_option
@json_option
def edit(dataset: str, number: int, project: str | None, as_json: bool, **values: Any) -> None:
    """Change the case with this NUMBER. An empty text clears a value."""
    client, body = Client.connect(), _typed(**values)
    route = _case_route(client, project, dataset, number)
    print_reply(client.post(route, body, timeout=UNTIL_DONE), _show_change, as_json)


@datasets.command()
@click.argument("dataset")
@click.argument("number", type=int)
@project_option
@json_option
def remove(dataset: str, number: int, project: str | None, as_json: bool) -> None:
    """Remove the case with this NUMBER. Earlier versions keep it."""
    client = Client.connect()
    route = _case_route(client, project, dataset, number)
    print_reply(client.post(f"{route}/remove", timeout=UNTIL_DONE), _show_change, as_json)


@datasets.command()
@click.argument("dataset")
@click.argument("version", type=int)
@project_option
@json_option
def restore(dataset: str, version: int, project: str | None, as_json: bool) -> None:
    """Make an earlier VERSION's cases the newest again."""
    client = Client.connect()
    listed = client.all(f"{_newest_route(client, project, dataset)}/versions")
    if not (found := [each["id"] for each in listed if each["version"] == version]):
        raise NotFound(f"{dataset} has no version {version}. Its newest is {listed[0]['version']}.")
    restored = client.post(f"/api/datasets/{found[0]}/restore", timeout=UNTIL_DONE)
    print_reply(restored, _show_change, as_json)


@datasets.command()
@click.argument("dataset")
@click.argument("name")
@project_option
@json_option
def rename(dataset: str, name: str, project: str | None, as_json: bool) -> None:
    """Give a dataset another NAME."""
    client = Client.connect()
    route = f"{_newest_route(client, project, dataset)}/rename"
    print_reply(client.post(route, {"name": name}), _show, as_json)


@datasets.command()
@click.argument("dataset")
@project_option
@json_option
def delete(dataset: str, project: str | None, as_json: bool) -> None:
    """Delete a dataset. Tasks that used it keep its cases, and `restore` brings it back."""
    client = Client.connect()
    route = f"{_newest_route(client, project, dataset)}/delete"
    print_reply(client.post(route), _show_deleted, as_json)


def _newest_route(client: Client, project: str | None, dataset: str) -> str:
    named = f"/api/datasets/{choose_dataset(client, project, dataset)['id']}"
    return f"/api/datasets/{client.get(named, newest=True)['id']}"


def _case_route(client: Client, project: str | None, dataset: str, number: int) -> str:
    route = f"{_newest_route(client, project, dataset)}/cases"
    if not (found := client.get(route, number=number)["items"]):
        raise NotFound(f"{dataset} has no case {number}. `ratchet datasets cases` lists them.")
    return f"{route}/{found[0]['id']}"


def _typed(settings: tuple[str, ...], **named: str | None) -> Json:
    if any("=" not in each for each in settings):
        raise InvalidInput("Write --set FIELD=TEXT, such as --set expected_tools=refund.")
    if not (typed := dict(each.split("=", 1) for each in settings) | without_none(named)):
        raise InvalidInput("Give --input, --expected or --set.")
    return {"typed": typed}


def _print_items(items: list[Json], line: Callable[[Json], str], empty: str, as_json: bool) -> None:
    if as_json:
        print_json({"items": items, "next_cursor": None})
    else:
        print_list(items, lambda item: print_out(line(item)), empty)


def _case_line(case: Json) -> str:
    expects = (case[name] for name in ("expected", "expected_tools", "assertions"))
    expected = next((each for each in expects if each is not None), "(no expected answer)")
    asked, answer = (shorten(one_line(as_text(each)), 80) for each in (case["input"], expected))
    return f"{case['number']:>4}  {case['split']:<10}  {asked}  ->  {answer}"


def _version_line(version: Json) -> str:
    when = f"{datetime.fromisoformat(version['created_at']).astimezone():%Y-%m-%d %H:%M}"
    who = version["author"] or "Ratchet"
    return (
        f"{version['version']:>4}  {short_id(version['id'])}  {when}  {who}: {version['summary']}"
    )


def _show_change(dataset: Json) -> None:
    print_out(f"{dataset['name']} is at version {dataset['version']}: {dataset['summary']}")


def _show_deleted(dataset: Json) -> None:
    undo = f"ratchet datasets restore {short_id(dataset['id'])} {dataset['version']}"
    print_out(f"Deleted {dataset['name']}. To bring it back: {undo}")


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
    if dataset["labelled_count"] and not dataset["is_labelled"]:
        labels = f", {dataset['labelled_count']:,} with an expected answer"
    if dataset["model_labelled"]:
        labels = f", {dataset['model_labelled']:,} model-labelled"
    sides = ", ".join(f"{count:,} {split}" for split, count in dataset["split_counts"].items())
    cases = counted(dataset["case_count"], "case")
    taken = ", ".join(f"{role} `{it}`" for role, it in (dataset["columns"] or {}).items() if it)
    columns = f"; {taken}" if taken else ""
    version = f", version {dataset['version']}" if dataset["version"] > 1 else ""
    return f"{dataset['id']}  {dataset['name']}{version}: {cases} ({sides}){labels}{columns}"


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
    "List a project's datasets. This is the default.",
    "/api/projects/{project_id}/datasets",
    project_option,
    row=lambda dataset: print_out(_summary(dataset)),
    empty="There is no dataset yet. `ratchet datasets import FILE` makes one.",
)
