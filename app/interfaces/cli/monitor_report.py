"""Monitors, measurements and observations in the terminal."""

import json
import shlex

from app.core.text import counted
from app.interfaces.cli.client import Json
from app.interfaces.cli.terminal import out, plain, short_time

_STYLES = {"improved": "bold green", "regressed": "bold red", "no_material_change": "bold"}
_MOST_GAPS = 5


def show_monitor(monitor: Json) -> None:
    title = f"{monitor['agent_name']} in {monitor['environment']}"
    out.print(plain(f"{monitor['id']}  {title}: {monitor['state'].replace('_', ' ')}", "bold"))
    last, following = (monitor[name] for name in ("last_check_at", "next_check_at"))
    times = f"Last check: {short_time(last) if last else 'none yet'}."
    _line(f"{times} Next: {short_time(following)}." if following else times)
    if monitor["stale"]:
        until = monitor["covered_until"] or monitor["created_at"]
        _line(f"Its coverage is stale: it ends at {short_time(until)}.", "yellow")
    if since := monitor["silent_since"]:
        _line(f"The agent has gone silent: no trace since {short_time(since)}.", "bold red")
    if monitor["problem"]:
        _line(monitor["problem"], "yellow")
    if task_id := monitor["blocking_task_id"]:
        _line(f"Resume or discard its last check: `ratchet tasks resume {task_id}`.", "yellow")
    if needed := monitor["needed_max_traces"]:
        _line(f"Its backlog grows. It needs --max-traces {needed}.", "yellow")
    _show_gaps(monitor["coverage"])
    for change in monitor["changes"]:
        when = short_time(change["current"]["until"])
        _line(f"{change['name']} {change['verdict']} by {when}.", _STYLES[change["verdict"]])


def show_observation(observation: Json) -> None:
    summary = observation["summary"]
    since, until = (short_time(observation[end]) for end in ("since", "until"))
    out.print(plain(f"{since} to {until}: {counted(summary['traces'], 'trace')}", "bold"))
    _show_gaps(observation["coverage"])
    for comparison in observation["comparisons"]:
        verdict = comparison["verdict"]
        _line(f"{comparison['name']}: {verdict.replace('_', ' ')}", _STYLES.get(verdict, "yellow"))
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


def show_measurement(measurement: Json) -> None:
    state = "accepted" if measurement["active"] else "not accepted"
    state = "retired" if measurement["retired_at"] else state
    _line(f"{measurement['name']}, version {measurement['version']}, {state}", "bold")
    _line(f"  {as_options(measurement)}")


def as_options(definition: Json) -> str:
    """As `ratchet monitors measure` takes them."""
    words = [definition["metric"]]
    for name in (
        "aggregation", "direction", "threshold", "current_hours", "reference_hours", "min_samples",
        "min_coverage", "score_key", "issue_id", "settle_minutes", "unset_is_ok",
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
        when = f"{short_time(gap['since'])} to {short_time(gap['until'])}"
        _line(f"Gap ({gap['cause'].replace('_', ' ')}): {when}.", "yellow")


def _interval(side: Json) -> str:
    if not side["n"]:
        return "unknown"
    limits = f"{_number(side['low'])} to {_number(side['high'])}"
    return f"{_number(side['estimate'])} (95%: {limits}, n = {side['n']:,})"


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.5g}"


def _line(text: str, style: str = "") -> None:
    out.print(plain(f"  {text}", style))
