"""ratchet traces import. The file is read here, so that its size does not matter."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from marshmallow import ValidationError

from app.core.errors import RatchetError
from app.core.offers import Interface, worded, worded_reply
from app.core.text import counted, storable
from app.integrations.file_parsing import InputFile
from app.integrations.trace_formats import ImportCounts, ImportReport
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_project
from app.interfaces.cli.options import json_option, project_option
from app.interfaces.cli.terminal import err, print_json, print_notes, print_out
from schemas import trace_import as schema


def _time_zone(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            schema.require_time_zone(name)
    except ValidationError as error:
        raise click.BadParameter(str(error)) from None
    return name


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@project_option
@click.option("--date-order", type=click.Choice(schema.DATE_ORDERS), help="For 03/04/2026.")
@click.option("--decimal-mark", type=click.Choice(schema.DECIMAL_MARKS), help="For 1,234.")
@click.option("--latency-unit", type=click.Choice(schema.LATENCY_UNITS), help="If none is named.")
@click.option("--time-zone", callback=_time_zone, help="For times without one.  [default: UTC]")
@json_option
def import_file(file: str, project: str | None, as_json: bool, **hints: str | None) -> None:
    """Import FILE, or - for standard input.

    It may be OTLP, an export of Langfuse, LangSmith, Phoenix or Braintrust, or CSV or JSON with
    one row a run or a conversation, gzipped or not, and of any size. Importing it again adds
    nothing.
    """
    # The readers take a while to load, and no other command needs them.
    from app.integrations.trace_formats import ImportHints, read_trace_file

    report, client = ImportReport(), None
    chosen: Json = {}
    with _saved(file) as saved, err.status("Reading") as status:
        for batch in read_trace_file(saved, ImportHints(**hints), report):
            # Only now, so that a file that is refused starts no service and makes no project.
            client = client or Client.connect()
            chosen = chosen or choose_project(client, project, first_name="default")
            _send(client, chosen, bytes(batch.content), report)
            status.update(f"{counted(report.stored + report.known, 'span')} so far")
    if as_json:
        reply = worded_reply(schema.TraceImportSchema().dump(report), Interface.COMMAND_LINE)
        print_json(reply | {"project_id": chosen["id"]})
    else:
        _show(report, chosen)


@contextmanager
def _saved(name: str) -> Iterator[InputFile]:
    """Yield the input as a file. A pipe can be read only once, so it is copied."""
    path = Path(name)
    if name != "-" and path.is_file():
        yield InputFile.at(path, storable(path.name))
        return
    with tempfile.NamedTemporaryFile() as copy:
        with sys.stdin.buffer if name == "-" else path.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield InputFile.at(Path(copy.name), "The input")


def _send(client: Client, project: Json, content: bytes, report: ImportReport) -> None:
    try:
        reply = client.post(
            f"/api/projects/{project['id']}/traces/import", files={"file": ("batch.jsonl", content)}
        )
    except RatchetError as error:
        if not report.stored:
            raise
        raise RatchetError(
            f"{error}\nBefore that, {counted(report.stored, 'span')} were stored. "
            "Import the file again for the rest."
        ) from None
    _add(reply, report)
    _add(reply["scores"], report.scores)
    _add(reply["logs"], report.logs)


def _add(reply: Json, counts: ImportCounts) -> None:
    counts.stored += reply["stored"]
    counts.known += reply["known"]
    for reason in reply["reasons"]:
        counts.reject(reason["reason"], reason["count"])


def _show(report: ImportReport, project: Json) -> None:
    traces = counted(report.traces, "trace")
    print_out(f"Read {traces} ({report.format}) into the project {project['name']}.")
    for title, counts in (("Spans", report), ("Scores", report.scores), ("Logs", report.logs)):
        if counts is report or counts != ImportCounts():
            print_out(
                f"{title}: {counts.stored:,} stored, {counts.known:,} already known, "
                f"{counts.rejected:,} rejected."
            )
        for one in counts.reasons:
            example = f" ({one.example})" if one.example else ""
            reason = worded(one.reason, Interface.COMMAND_LINE)
            print_out(f"  {one.count:,} rejected: {reason}{example}", "yellow")
    print_notes(report.notes)
