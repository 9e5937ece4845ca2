"""ratchet traces."""

import math
import re
from typing import Any
from urllib.parse import quote

import click

from app.core.text import counted
from app.core.unknowns import without_none
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.pull_options import moment
from app.interfaces.cli.terminal import err, json_option, out, print_json, short_time
from app.interfaces.cli.trace_import import import_file
from app.interfaces.cli.trace_report import show_list, show_trace
from schemas.traces import STATUSES

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b", re.IGNORECASE)


@click.group(commands=[import_file])
def traces() -> None:
    """Import, list, show and delete traces, and set their budget."""


@traces.command("list")
@project_option
@click.option("--search", "q", metavar="TEXT", help="In names, inputs, outputs, errors and ids.")
@click.option("--status", type=click.Choice(STATUSES), help="The root's.")
@click.option("--since", type=moment, metavar="TIME")
@click.option("--until", type=moment, metavar="TIME")
@click.option("--service")
@click.option("--environment")
@click.option("--release")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--cursor", help="Go on after an earlier page.")
@json_option
def list_traces(project: str | None, as_json: bool, **options: Any) -> None:
    """List traces, newest first. A ? is a value that is unknown."""
    client = Client.connect()
    query = without_none(options)
    page = client.get(f"{_path(client, project)}/traces", **query)
    if as_json:
        print_json(page)
    elif page["items"]:
        show_list(page["items"])
        if page["next_cursor"]:
            err.print(f"For more, add --cursor {page['next_cursor']}")
    elif len(query) > 1:
        out.print("No trace matches.")
    else:
        out.print("There are no traces yet. `ratchet traces import FILE` adds some.")


@traces.command()
@click.argument("trace_id")
@project_option
@click.option("--full", is_flag=True, help="Print every span's input and output, whole.")
@json_option
def show(trace_id: str, project: str | None, full: bool, as_json: bool) -> None:
    """Show a trace, with its spans as a tree."""
    if not trace_id:
        raise click.BadParameter("It is empty.", param_hint="TRACE_ID")
    client = Client.connect()
    # A URL would lose an id such as "..".
    escaped = quote(trace_id, safe="", errors="replace").replace(".", "%2E")
    trace = client.get(f"{_path(client, project)}/traces/{escaped}")
    if as_json:
        print_json(trace)
    else:
        show_trace(trace, full)


@traces.command()
@click.option("--before", type=moment, metavar="TIME", required=True)
@project_option
@click.option("--dry-run", is_flag=True, help="Only count.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def delete(before: str, project: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Delete the traces that started before a time, but for those that a record cites."""
    client = Client.connect()
    chosen = choose_project(client, project)
    path = f"/api/projects/{chosen['id']}/evidence/delete"
    deletion = client.post(path, {"before": before, "dry_run": dry_run or not yes})
    if deletion["traces"] and not (dry_run or yes):
        question = (
            f"Delete {_amount(deletion)} from before {short_time(before)} in {chosen['name']!r}?"
        )
        click.confirm(question, abort=True, err=True)
        deletion = client.post(path, {"before": before})
    if as_json:
        print_json(deletion)
        return
    out.print(f"{'Would delete' if dry_run else 'Deleted'} {_amount(deletion)}.")
    if deletion["spared"]:
        out.print(
            f"Spared, as evidence that a record cites: {counted(deletion['spared'], 'trace')}."
        )


def _size(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise ValueError("Write a size with its unit, such as 500MB or 5GiB.")
    power = " kmgt".index((found[2] or " ").lower())
    return round(float(found[1]) * math.pow(1024 if found[3] else 1000, power))


@traces.command()
@click.argument("size", type=_size, required=False)
@project_option
@json_option
def budget(size: int | None, project: str | None, as_json: bool) -> None:
    """Show the evidence budget, or set it to a SIZE such as 5GiB. A lower one deletes nothing."""
    client = Client.connect()
    path = f"{_path(client, project)}/evidence"
    evidence = client.get(path) if size is None else client.post(path, {"budget_bytes": size})
    if as_json:
        print_json(evidence)
        return
    used, allowed = evidence["used_bytes"], evidence["budget_bytes"]
    out.print(f"The evidence takes {used:,} of {allowed:,} bytes ({used / allowed:.0%}).")
    if evidence["problem"]:
        out.print(evidence["problem"])


def _path(client: Client, project: str | None) -> str:
    return f"/api/projects/{choose_project(client, project)['id']}"


def _amount(deletion: Json) -> str:
    return f"{counted(deletion['traces'], 'trace')} ({deletion['freed_bytes'] / 1e6:,.1f} MB)"
