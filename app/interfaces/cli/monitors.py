"""ratchet monitors."""

from typing import Any

import click

from app.core.unknowns import without_none
from app.interfaces.cli import measurements
from app.interfaces.cli.brain import shell_brain
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.connection_choice import choose_connection
from app.interfaces.cli.following import follow
from app.interfaces.cli.monitor_choice import choose_monitor, monitor_argument, monitor_path
from app.interfaces.cli.monitor_report import show_measurement, show_monitor, show_observation
from app.interfaces.cli.option_groups import together
from app.interfaces.cli.project_choice import choose_agent, project_option
from app.interfaces.cli.report import conclude
from app.interfaces.cli.terminal import json_option, out, print_items, print_json

_max_traces = click.option("--max-traces", type=int, help="The most that a check pulls.")
_catch_up = click.option("--catch-up-days", type=float, help="How far back a check pulls.")
_settings = together(
    click.option("--connection", metavar="NAME", help="Pull the traces through this connection."),
    click.option("--interval-minutes", type=float, help="Between checks. At first, 60."),
    _max_traces,
    _catch_up,
    click.option(
        "--auto-resume/--no-auto-resume", default=None, help="After an interrupted check."
    ),
    click.option(
        "--diagnose/--no-diagnose",
        default=None,
        help="Let this shell's brain, or the service's, read new traces once a day.",
    ),
    json_option,
)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def monitors(context: click.Context, /, as_json: bool) -> None:
    """Watch agents in production, and judge what changed.

    A MONITOR is its agent's name, its id or the start of that. It is not needed if there is one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_monitors, as_json=as_json)


@monitors.command("list")
@json_option
def list_monitors(as_json: bool) -> None:
    """List monitors, with their last check, gaps and material changes. This is the default."""
    listed = Client.connect().all("/api/monitors")
    if as_json:
        print_items(listed)
        return
    for monitor in listed:
        show_monitor(monitor)
    if not listed:
        out.print("There is no monitor yet. `ratchet monitors add` starts one.")


@monitors.command()
@click.argument("agent", required=False)
@click.option("--environment", default="production", show_default=True, metavar="NAME")
@project_option
@_settings
def add(agent: str | None, project: str | None, as_json: bool, **given: Any) -> None:
    """Start monitoring an agent in one environment."""
    client = Client.connect()
    found = choose_agent(client, project, agent)
    body = _body(client, found["project_id"], given)
    if given["diagnose"] is None:
        body["brain"] = shell_brain()
    _show(client.post(f"/api/agents/{found['id']}/monitors", body), as_json)
    if not as_json:
        out.print("For verdicts, accept a measurement: `ratchet monitors suggest`.")


@monitors.command()
@monitor_argument
@click.option("--environment", metavar="NAME")
@click.option("--stored", is_flag=True, help="Pull no more: read pushed and imported traces.")
@_settings
def change(monitor: str | None, stored: bool, as_json: bool, **given: Any) -> None:
    """Change a monitor's limits or its source."""
    client = Client.connect()
    found = choose_monitor(client, monitor)
    body = ({"connection_id": None} if stored else {}) | _body(client, found["project_id"], given)
    _show(client.post(f"/api/monitors/{found['id']}", body), as_json)


@monitors.command()
@monitor_argument
@click.option("--observations", "count", type=click.IntRange(1, 1000), default=1, help="How many.")
@json_option
def show(monitor: str | None, count: int, as_json: bool) -> None:
    """Show a monitor with its measurements and its latest observation."""
    client = Client.connect()
    found = choose_monitor(client, monitor)
    path = f"/api/monitors/{found['id']}"
    defined = [each for each in client.all(f"{path}/measurements") if not each["retired_at"]]
    observations = client.get(f"{path}/observations", limit=count)["items"]
    if as_json:
        print_json(found | {"measurements": defined, "observations": observations})
        return
    show_monitor(found)
    for measurement in defined:
        show_measurement(measurement)
    for observation in observations:
        show_observation(observation)


@monitors.command()
@monitor_argument
@_max_traces
@_catch_up
@json_option
def analyze(monitor: str | None, as_json: bool, **limits: Any) -> None:
    """Check now, and show the observation. The limits hold for this check only."""
    client = Client.connect()
    body = without_none(limits)
    task = follow(client, client.post(f"{monitor_path(client, monitor)}/analyze", body))
    conclude(client, task, as_json)
    if not as_json:
        show_monitor(client.get(f"/api/monitors/{task['result']['monitor_id']}"))
        if observation_id := task["result"]["observation_id"]:
            show_observation(client.get(f"/api/observations/{observation_id}"))


def _switch(action: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @monitor_argument
    @json_option
    def switch(monitor: str | None, as_json: bool) -> None:
        client = Client.connect()
        _show(client.post(f"{monitor_path(client, monitor)}/{action}"), as_json)

    return switch


monitors.add_command(_switch("pause", "Stop automatic checks and collection."))
monitors.add_command(_switch("enable", "Go on, after a pause or once a problem is mended."))
monitors.add_command(_switch("remove", "Remove a monitor for good. Its observations stay."))
for _command in (measurements.suggest, measurements.measure, measurements.retire):
    monitors.add_command(_command)


def _body(client: Client, project_id: str, given: Json) -> Json:
    body = without_none(given)
    if name := body.pop("connection", None):
        body["connection_id"] = choose_connection(client, name, project_id)["id"]
    if body.get("diagnose"):
        body["brain"] = shell_brain()
    return body


def _show(monitor: Json, as_json: bool) -> None:
    (print_json if as_json else show_monitor)(monitor)
