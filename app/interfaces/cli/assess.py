"""ratchet assess."""

from pathlib import Path
from typing import Any

import click

from app.core.errors import NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import choose_project
from app.interfaces.cli.options import json_option, window_options
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import shell_brain
from schemas.assessment import DEFAULT_PULL_LIMIT, LARGEST_LIMIT


def _low_score(text: str) -> tuple[str, float | None]:
    key, _, value = text.rpartition("=")
    try:
        if key and value.lower().lstrip("+-") not in ("nan", "inf", "infinity"):
            return key, None if value == "never" else float(value)
    except ValueError:
        pass
    raise click.BadParameter("Give KEY=NUMBER, or KEY=never.")


@click.command()
@click.argument("wanted", metavar="[PROJECT]", required=False)
@click.option("--project", metavar="PROJECT", hidden=True)
@window_options
@click.option(
    "--limit",
    type=click.IntRange(1, LARGEST_LIMIT),
    metavar="N",
    help=f"The most traces to read, newest first. By default {LARGEST_LIMIT:,} stored ones, and "
    f"{DEFAULT_PULL_LIMIT} are pulled.",
)
@click.option("--agent", metavar="NAME", help="Only this agent's traces and code.")
@click.option("--environment", metavar="NAME", help="Only this environment's traces.")
@click.option("--trace", "trace_ids", metavar="ID", multiple=True, help="Exactly these traces.")
@click.option("--connection", metavar="NAME", help="Pull from this one only.")
@click.option("--no-pull", is_flag=True, help="Read only the stored traces.")
@click.option("--no-brain", is_flag=True, help="Apply only the rules.")
@click.option(
    "--low-score",
    "low_scores",
    type=_low_score,
    metavar="KEY=N",
    multiple=True,
    help="A score below N is low. With KEY=never, none is.",
)
@json_option
def assess(
    wanted: str | None,
    project: str | None,
    agent: str | None,
    connection: str | None,
    no_pull: bool,
    no_brain: bool,
    as_json: bool,
    **body: Any,
) -> None:
    """Find issues in a project's traces of the past 7 days, and in its code.

    PROJECT is a folder, a name or an id. It is not needed in the project's folder, or if there is
    only one.
    """
    body["brain"] = None if no_brain else shell_brain()
    client = Client.connect()
    path = f"/api/projects/{_project(client, wanted or project)['id']}"
    body |= {
        "trace_ids": body["trace_ids"] or None,
        "low_scores": dict(body["low_scores"]),
        "agent_id": agent and _id_of(client.all(f"{path}/agents"), "agent", agent),
        "connection_id": connection
        and _id_of(client.all(f"{path}/connections"), "connection", connection),
        "pull": not no_pull,
        "diagnose": not no_brain,
    }
    report_task(client, follow(client, client.post(f"{path}/assess", body)), as_json)


def _project(client: Client, wanted: str | None) -> Json:
    try:
        return choose_project(client, wanted)
    except NotFound as error:
        if wanted and Path(wanted).is_dir():
            return client.post("/api/projects", {"path": str(Path(wanted).resolve())})
        raise NotFound(f"{error}\n`ratchet assess FOLDER` adds a folder of code.") from None


def _id_of(records: list[Json], noun: str, wanted: str) -> str:
    for record in records:
        if wanted in (record["id"], record["name"]):
            return str(record["id"])
    names = ", ".join(record["name"] for record in records) or "none so far"
    raise NotFound(f"The project has no {noun} {wanted}. It has: {names}.")
