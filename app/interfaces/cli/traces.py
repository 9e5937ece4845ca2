"""ratchet traces."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

import click

from app.core.text import counted, one_line, shorten
from app.core.unknowns import without_none
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_project, project_path
from app.interfaces.cli.options import json_option, limit_option, moment, project_option
from app.interfaces.cli.terminal import out, print_err, print_json, print_out, print_reply
from app.interfaces.cli.trace_import import import_file
from app.interfaces.presentation import fixed_duration, fixed_usd, local_time, percent
from schemas.traces import STATUSES

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b", re.IGNORECASE)
_UNKNOWN = "?"
_LONGEST_TEXT = 200
_DEEPEST_INDENT = 20
_IDENTITIES = ("service", "environment", "release", "revision", "session_id")


@click.group(commands=[import_file])
def traces() -> None:
    """Import, list, show and delete traces, and set their budget."""


@traces.command("list")
@project_option
@click.option("--search", "q", metavar="TEXT", help="In names, inputs, outputs, errors and ids.")
@click.option("--status", type=click.Choice(STATUSES), help="The root's.")
@click.option("--failed", is_flag=True, default=None, help="Also where the root hides the error.")
@click.option("--since", type=moment, metavar="TIME")
@click.option("--until", type=moment, metavar="TIME")
@click.option("--service")
@click.option("--environment")
@click.option("--release")
@click.option("--revision", help="Whole, or the start of a hash.")
@limit_option(20)
@click.option("--cursor", help="Go on after an earlier page.")
@json_option
def list_traces(project: str | None, as_json: bool, **options: Any) -> None:
    """List traces, newest first. A ? is a value that is unknown."""
    client = Client.connect()
    query = without_none(options)
    page = client.get(f"{project_path(client, project)}/traces", **query)
    if as_json:
        print_json(page)
    elif page["items"]:
        _show_list(page["items"])
        if page["next_cursor"]:
            print_err(f"For more, add --cursor {page['next_cursor']}")
    elif len(query) > 1:
        print_out("No trace matches.")
    else:
        print_out("There are no traces yet. `ratchet traces import FILE` adds some.")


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
    trace = client.get(f"{project_path(client, project)}/traces/{escaped}")
    print_reply(trace, partial(_show_trace, in_full=full), as_json)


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
            f"Delete {_amount(deletion)} from before {local_time(before)} in {chosen['name']!r}?"
        )
        click.confirm(question, abort=True, err=True)
        deletion = client.post(path, {"before": before})
    if as_json:
        print_json(deletion)
        return
    print_out(f"{'Would delete' if dry_run else 'Deleted'} {_amount(deletion)}.")
    if deletion["spared"]:
        print_out(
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
    """Show the storage budget, or set it to a SIZE such as 5GiB. A lower one deletes nothing."""
    client = Client.connect()
    path = f"{project_path(client, project)}/evidence"
    evidence = client.get(path) if size is None else client.post(path, {"budget_bytes": size})
    if as_json:
        print_json(evidence)
        return
    used, allowed = evidence["used_bytes"], evidence["budget_bytes"]
    print_out(f"The evidence takes {used:,} of {allowed:,} bytes ({percent(used / allowed, 0)}).")
    if evidence["problem"]:
        out.print(evidence["problem"])


def _amount(deletion: Json) -> str:
    return f"{counted(deletion['traces'], 'trace')} ({deletion['freed_bytes'] / 1e6:,.1f} MB)"


def _show_list(traces: list[Json]) -> None:
    rows = [("TRACE", "STARTED", "STATUS", "LATENCY", "COST", "SPANS", "NAME")]
    rows += [
        (
            one_line(trace["trace_id"]),
            _started(trace),
            _status(trace),
            _latency(trace["latency_ms"]),
            _dollars(trace["cost_usd"]),
            str(trace["span_count"]),
            shorten(one_line(trace["name"] or ""), 50),
        )
        for trace in traces
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print_out("  ".join(map(str.ljust, row, widths)).rstrip())


def _show_trace(trace: Json, in_full: bool) -> None:
    print_out(f"{trace['trace_id']}  {trace['name'] or ''}", "bold")
    facts = {
        "started": _started(trace),
        "status": _status(trace),
        "latency": _latency(trace["latency_ms"]),
        "cost": f"{_dollars(trace['cost_usd'])} (model calls {_dollars(trace['model_cost_usd'])})",
        "tokens": _UNKNOWN if trace["tokens"] is None else f"{trace['tokens']:,}",
        **{name.removesuffix("_id"): trace[name] for name in _IDENTITIES},
        "scores": ", ".join(f"{key} {value:g}" for key, value in trace["scores"].items()),
    }
    for name, value in facts.items():
        if value:
            print_out(f"  {name:<12}{one_line(value)}")
    out.print()
    for depth, span in _as_tree(trace["spans"]):
        _show_span(span, "  " * min(depth, _DEEPEST_INDENT), in_full, has_texts=not depth)


def _show_span(span: Json, indent: str, in_full: bool, has_texts: bool) -> None:
    parts = (
        span["name"] or span["span_id"],
        span["kind"],
        "running" if span["running"] else _latency(span["latency_ms"]),
        span["tokens"] and counted(span["tokens"], "token"),
        span["cost_usd"] and _dollars(span["cost_usd"]),
        span["status"] == "error" and "failed",
    )
    line = "  ".join(one_line(part) for part in parts if part)
    print_out(indent + line, "red" if span["status"] == "error" else "")
    for name in ("input", "output", "error") if in_full or has_texts else ("error",):
        if text := span[name]:
            shown = text if in_full else shorten(one_line(text), _LONGEST_TEXT)
            shown = shown.replace("\n", f"\n{indent}  | ")
            print_out(f"{indent}  | {name}: {shown}", "dim")


def _as_tree(spans: list[Json]) -> Iterator[tuple[int, Json]]:
    unseen = {span["span_id"]: span for span in spans}
    children: dict[str | None, list[Json]] = {}
    for span in spans:
        parent = span["parent_id"] if span["parent_id"] in unseen else None
        children.setdefault(parent, []).append(span)
    # Spans whose parents form a circle are reached from no top.
    pending = [(0, span) for span in reversed(children.get(None, []) + spans)]
    while pending:
        depth, span = pending.pop()
        if unseen.pop(span["span_id"], None):
            yield depth, span
            pending += [(depth + 1, child) for child in reversed(children.get(span["span_id"], []))]


def _started(trace: Json) -> str:
    return local_time(trace["started_at"]) if trace["started_at"] else _UNKNOWN


def _status(trace: Json) -> str:
    state = ", running" if trace["running"] else "" if trace["complete"] else ", incomplete"
    if trace["failed"] and trace["status"] != "error":
        return f"failed (root {trace['status']}){state}"
    return f"{trace['status'] or _UNKNOWN}{state}"


def _latency(milliseconds: float | None) -> str:
    return _UNKNOWN if milliseconds is None else fixed_duration(milliseconds)


def _dollars(cost: float | None) -> str:
    return _UNKNOWN if cost is None else fixed_usd(cost)
