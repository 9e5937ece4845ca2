"""The commands of `ratchet monitors` that define what is measured."""

import json
from typing import Any

import click

from app.core.errors import NotFound
from app.core.unknowns import without_none
from app.interfaces.cli.client import Client
from app.interfaces.cli.monitor_choice import monitor_argument, monitor_option, monitor_path
from app.interfaces.cli.monitor_report import as_options, show_measurement
from app.interfaces.cli.terminal import json_option, out, plain, print_json, short_id
from schemas.measurements import METRICS


@click.command()
@monitor_argument
@json_option
def suggest(monitor: str | None, as_json: bool) -> None:
    """Suggest measurements from the agent's traces of the past week."""
    client = Client.connect()
    path = monitor_path(client, monitor)
    found = client.get(f"{path}/suggestions")
    if as_json:
        print_json(found)
        return
    for each in found["items"]:
        command = f"ratchet monitors measure {as_options(each['definition'])}"
        out.print(plain(each["basis"]))
        out.print(
            plain(f"  {command} --monitor {short_id(path.rpartition('/')[2])} --accept", "cyan")
        )
    if not found["items"]:
        out.print("The agent has no traces of the past week in that environment.")


@click.command()
@click.argument("metric", type=click.Choice(METRICS))
@monitor_option
@click.option("--aggregation", type=click.Choice(("mean", "p95")))
@click.option("--direction", type=click.Choice(("lower", "higher")), help="Which way is better.")
@click.option("--threshold", type=float, help="The smallest difference that matters.")
@click.option("--current-hours", type=float, help="The length of each window.")
@click.option("--reference-hours", type=float)
@click.option("--min-samples", type=int)
@click.option("--min-coverage", type=float, help="The least share of known values, 0 to 1.")
@click.option("--score-key", metavar="KEY", help="For quality.")
@click.option("--issue", "issue_id", metavar="ID", help="For issue_recurrence.")
@click.option("--allow-brain-reviews", is_flag=True, help="For issue_recurrence.")
@click.option("--unset-is-ok", is_flag=True, help="A root without a status is a success.")
@click.option("--settle-minutes", type=float, help="The time that a rollout takes.")
@click.option("--cohorts", nargs=2, metavar="OLD NEW", help="Two revisions that run side by side.")
@click.option("--population", type=json.loads, metavar="JSON", help="Narrows the traces.")
@click.option("--name", help="For a second measurement of the same thing.")
@click.option("--accept", "accepted", is_flag=True, help="Only then are there verdicts.")
@json_option
def measure(monitor: str | None, as_json: bool, **definition: Any) -> None:
    """Define a measurement, or a new version of one. What is left out is suggested."""
    client = Client.connect()
    body = without_none(definition)
    measurement = client.post(f"{monitor_path(client, monitor)}/measurements", body)
    if as_json:
        print_json(measurement)
        return
    show_measurement(measurement)
    out.print(plain(measurement["trial"]["summary"]))
    if not measurement["accepted"]:
        out.print("Run this again with --accept to get verdicts.")


@click.command()
@click.argument("name")
@monitor_option
@json_option
def retire(name: str, monitor: str | None, as_json: bool) -> None:
    """Stop making the measurement of that name. Its observations stay."""
    client = Client.connect()
    known = client.all(f"{monitor_path(client, monitor)}/measurements")
    versions = [each for each in known if each["name"] == name and not each["retired_at"]]
    if not versions:
        raise NotFound(f"There is no measurement {name}. `ratchet monitors show` lists them.")
    retired = [client.post(f"/api/measurements/{each['id']}/retire") for each in versions]
    (print_json if as_json else show_measurement)(retired[0])
