"""ratchet monitors: monitors, their measurements and their observations."""

import json
import shlex
from typing import Any

import click

from app.core.errors import InvalidInput, NotFound
from app.core.text import counted
from app.core.unknowns import without_none
from app.interfaces.cli.builder import ListingGroup, action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import (
    choose_agent,
    choose_connection,
    choose_monitor,
    find_issue,
    full_id,
)
from app.interfaces.cli.options import json_option, project_option, together
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.shell import shell_brain
from app.interfaces.cli.terminal import print_json, print_out, print_reply, verdict_style
from app.interfaces.presentation import local_time, short_id, spaced
from schemas.measurements import METRICS

_MOST_GAPS = 5


monitor_option = click.option(
    "--monitor", metavar="MONITOR", help="Not needed if it is the only one."
)
monitor_argument = click.argument("monitor", required=False)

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
        help="Let this shell's model, or the service's, read new traces once a day.",
    ),
    click.option("--scoring-usd", type=float, help="A day's budget for a judge. At first 0: off."),
    click.option("--scoring-traces", type=int, help="The most it scores a day. At first, 200."),
    json_option,
)


@click.group(cls=ListingGroup)
def monitors() -> None:
    """Watch agents in production, and judge what changed.

    A MONITOR is its agent's name, its id or the start of that. It is not needed if there is one.
    """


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
    print_reply(client.post(f"/api/agents/{found['id']}/monitors", body), _show_monitor, as_json)
    if not as_json:
        print_out("For verdicts, accept a measurement: `ratchet monitors suggest`.")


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
    print_reply(client.post(f"/api/monitors/{found['id']}", body), _show_monitor, as_json)


@monitors.command()
@monitor_argument
@click.option("--observations", "count", type=click.IntRange(1, 1000), default=1, help="How many.")
@json_option
def show(monitor: str | None, count: int, as_json: bool) -> None:
    """Show a monitor with its measurements and its latest check."""
    client = Client.connect()
    found = choose_monitor(client, monitor)
    path = f"/api/monitors/{found['id']}"
    defined = [each for each in client.all(f"{path}/measurements") if not each["retired_at"]]
    observations = client.get(f"{path}/observations", limit=count)["items"]
    if as_json:
        print_json(found | {"measurements": defined, "observations": observations})
        return
    _show_monitor(found)
    for measurement in defined:
        _show_measurement(measurement)
    for observation in observations:
        _show_observation(observation)


@monitors.command()
@monitor_argument
@_max_traces
@_catch_up
@json_option
def analyze(monitor: str | None, as_json: bool, **limits: Any) -> None:
    """Check now, and show the result. The limits hold for this check only."""
    client = Client.connect()
    body = without_none(limits)
    task = follow(client, client.post(f"{_path(client, monitor)}/analyze", body))
    report_task(client, task, as_json)
    if not as_json:
        _show_monitor(client.get(f"/api/monitors/{task['result']['monitor_id']}"))
        if observation_id := task["result"]["observation_id"]:
            _show_observation(client.get(f"/api/observations/{observation_id}"))
        _show_scoring(client, task["result"]["monitor_id"])


@monitors.command()
@monitor_argument
@json_option
def suggest(monitor: str | None, as_json: bool) -> None:
    """Suggest measurements from the agent's traces of the past week."""
    client = Client.connect()
    path = _path(client, monitor)
    found = client.get(f"{path}/suggestions")
    if as_json:
        print_json(found)
        return
    for each in found["items"]:
        command = f"ratchet monitors measure {_as_options(each['definition'])}"
        print_out(each["basis"])
        print_out(f"  {command} --monitor {short_id(path.rpartition('/')[2])} --accept", "cyan")
    if not found["items"]:
        print_out("The agent has no traces of the past week in that environment.")


@monitors.command()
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
@click.option("--rubric", "rubric_id", metavar="ID", help="For quality: a checked judge's scores.")
@click.option("--issue", "issue_id", metavar="ID", help="For issue_recurrence.")
@click.option("--allow-brain-reviews", is_flag=True, help="For issue_recurrence.")
@click.option("--unset-is-ok", is_flag=True, help="A root without a status is a success.")
@click.option("--settle-minutes", type=float, help="Left out after each deployment.")
@click.option("--cohorts", nargs=2, metavar="OLD NEW", help="Two revisions that run side by side.")
@click.option("--population", type=json.loads, metavar="JSON", help="Narrows the traces.")
@click.option("--name", help="For a second measurement of the same thing.")
@click.option("--accept", "accepted", is_flag=True, help="Only then are there verdicts.")
@json_option
def measure(monitor: str | None, as_json: bool, **definition: Any) -> None:
    """Define a measurement, or a new version of one. What is left out is suggested."""
    client = Client.connect()
    body, found = without_none(definition), choose_monitor(client, monitor)
    if "issue_id" in body:
        body["issue_id"] = find_issue(client, body["issue_id"])
    if "rubric_id" in body:
        rubrics = client.all(f"/api/agents/{found['agent_id']}/rubrics")
        body["rubric_id"] = full_id(body["rubric_id"], "rubric", rubrics, "ratchet rubric")
    measurement = client.post(f"/api/monitors/{found['id']}/measurements", body)
    if as_json:
        print_json(measurement)
        return
    _show_measurement(measurement)
    print_out(measurement["trial"]["summary"])
    if not measurement["accepted"]:
        print_out("Run this again with --accept to get verdicts.")


@monitors.command()
@click.argument("name")
@monitor_option
@json_option
def retire(name: str, monitor: str | None, as_json: bool) -> None:
    """Stop making the measurement of that title or name. Its earlier checks stay."""
    client = Client.connect()
    known = client.all(f"{_path(client, monitor)}/measurements")
    known = [each for each in known if not each["retired_at"]]
    names = {it["name"] for it in known if it["name"] == name}
    names = names or {it["name"] for it in known if it["title"].casefold() == name.casefold()}
    if len(names) > 1:
        raise InvalidInput(f"Several have that title. Name one: {', '.join(sorted(names))}.")
    versions = [each for each in known if each["name"] in names]
    if not versions:
        raise NotFound(f"There is no measurement {name}. `ratchet monitors show` lists them.")
    retired = [client.post(f"/api/measurements/{each['id']}/retire") for each in versions]
    print_reply(retired[0], _show_measurement, as_json)


def _path(client: Client, wanted: str | None) -> str:
    return f"/api/monitors/{choose_monitor(client, wanted)['id']}"


def _body(client: Client, project_id: str, given: Json) -> Json:
    body = without_none(given)
    if name := body.pop("connection", None):
        body["connection_id"] = choose_connection(client, name, project_id)["id"]
    if body.get("diagnose") or body.get("scoring_usd"):
        body["brain"] = shell_brain()
    return body


def _show_monitor(monitor: Json) -> None:
    title = f"{monitor['agent_name']} in {monitor['environment']}"
    print_out(f"{monitor['id']}  {title}: {spaced(monitor['state'])}", "bold")
    last, following = (monitor[name] for name in ("last_check_at", "next_check_at"))
    times = f"Last check: {local_time(last) if last else 'none yet'}."
    _line(f"{times} Next: {local_time(following)}." if following else times)
    if monitor["stale"]:
        until = monitor["covered_until"] or monitor["created_at"]
        _line(f"Its coverage is stale: it ends at {local_time(until)}.", "yellow")
    if since := monitor["silent_since"]:
        _line(f"The agent has gone silent: no trace since {local_time(since)}.", "bold red")
    if monitor["problem"]:
        _line(monitor["problem"], "yellow")
    if task_id := monitor["blocking_task_id"]:
        _line(f"Resume or discard its last check: `ratchet tasks resume {task_id}`.", "yellow")
    if needed := monitor["needed_max_traces"]:
        _line(f"Its backlog grows. It needs --max-traces {needed}.", "yellow")
    _show_gaps(monitor["coverage"])
    for change in monitor["changes"]:
        when = local_time(change["current"]["until"])
        _line(f"{change['title']} {change['verdict']} by {when}.", verdict_style(change["verdict"]))


def _show_scoring(client: Client, monitor_id: str) -> None:
    """Name the task in which a judge is scoring a monitor's traces, if there is one."""
    for task in client.get("/api/tasks", kind="score_production")["items"]:
        if task["subject"]["monitor_id"] == monitor_id and not task["finished_at"]:
            print_out("A judge is to score a sample of the traces. Check again after this task:")
            print_out(f"  ratchet tasks show {task['id']}", "bold")


def _show_observation(observation: Json) -> None:
    summary = observation["summary"]
    since, until = (local_time(observation[end]) for end in ("since", "until"))
    print_out(f"{since} to {until}: {counted(summary['traces'], 'trace')}", "bold")
    _show_gaps(observation["coverage"])
    for comparison in observation["comparisons"]:
        verdict = comparison["verdict"]
        _line(f"{comparison['title']}: {spaced(verdict)}", verdict_style(verdict))
        sides = (f"{side} {_interval(comparison[side])}" for side in ("reference", "current"))
        for text in ("; ".join(sides), *comparison["reasons"], f"Next: {comparison['next_step']}"):
            _line(f"  {text}")
    if observation["comparisons"]:
        _line(observation["comparisons"][0]["caveat"], "dim")
        return
    for metric, figure in summary["metrics"].items():
        if figure["n"]:
            _line(f"{metric}: {_number(figure['mean'])} (n = {figure['n']:,})")
    _line("No measurement is accepted, so there is no verdict. See `ratchet monitors suggest`.")


def _show_measurement(measurement: Json) -> None:
    state = "accepted" if measurement["active"] else "not accepted"
    state = "retired" if measurement["retired_at"] else state
    _line(f"{measurement['title']}, version {measurement['version']}, {state}", "bold")
    _line(f"  {_as_options(measurement)}")


def _as_options(definition: Json) -> str:
    """Return a measurement's definition as the options of `ratchet monitors measure`."""
    words = [definition["metric"]]
    for name in (
        "aggregation", "direction", "threshold", "current_hours", "reference_hours", "min_samples",
        "min_coverage", "score_key", "rubric_id", "issue_id", "settle_minutes", "unset_is_ok",
        "allow_brain_reviews", "population", "cohorts",
    ):  # fmt: skip
        option, value = f"--{name.removesuffix('_id').replace('_', '-')}", definition[name]
        if value is True:
            words.append(option)
        elif name == "cohorts" and value:
            words += [option, value["reference"], value["current"]]
        elif value or name in ("threshold", "min_coverage"):
            words += [option, value if isinstance(value, str) else json.dumps(value)]
    return shlex.join(words)


def _show_gaps(coverage: Json) -> None:
    for gap in coverage["gaps"][-_MOST_GAPS:]:
        when = f"{local_time(gap['since'])} to {local_time(gap['until'])}"
        _line(f"Gap ({spaced(gap['cause'])}): {when}.", "yellow")


def _interval(side: Json) -> str:
    if not side["n"]:
        return "unknown"
    limits = f"{_number(side['low'])} to {_number(side['high'])}"
    return f"{_number(side['estimate'])} (95%: {limits}, n = {side['n']:,})"


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.5g}"


def _line(text: str, style: str = "") -> None:
    print_out(f"  {text}", style)


list_command(
    monitors,
    "list",
    "List monitors, with their last check, gaps and material changes. This is the default.",
    "/api/monitors",
    row=_show_monitor,
    empty="There is no monitor yet. `ratchet monitors add` starts one.",
)
list_command(
    monitors,
    "judged",
    "List a judge's newest scores of sampled traces, with its reasons.",
    "/api/monitors/{monitor_id}/judged-traces",
    monitor_argument,
    row=lambda it: print_out(f"{it['trace_id']}  {_number(it['score'])}  {it['reason']}"),
    empty="No judge has scored a trace of this monitor.",
    first_page=True,
)
for _action, _summary in {
    "pause": "Stop automatic checks and collection.",
    "enable": "Go on, after a pause or once a problem is mended.",
    "remove": "Remove a monitor for good. Its earlier checks stay.",
}.items():
    action_command(
        monitors,
        _action,
        _summary,
        f"/api/monitors/{{monitor_id}}/{_action}",
        monitor_argument,
        view=_show_monitor,
    )
