"""An agent's Production tab, monitors, measurements and observations."""

from datetime import timedelta
from uuid import UUID

from flask import g, request

from app.core import clock
from app.core.database import Json
from app.interfaces.web.charts.windows import Plot, plot
from app.interfaces.web.filters import measured
from app.interfaces.web.form_values import as_json
from app.interfaces.web.pages.agent import agent_frame
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page
from schemas.measurements import METRICS
from schemas.selectors import SelectorSchema

_MOST_LISTED = 100
_MOST_CHARTED = 6
_ROWS = 10
_CHARTED_DAYS = {"7": 7, "90": 90, "365": 365}


@page("/agents/<uuid:agent_id>/production", "production/tab.html")
def agent_production(agent_id: UUID) -> Json:
    """Show what monitoring still needs, and then the verdicts."""
    frame = agent_frame(agent_id)
    monitors = read("list_agent_monitors", agent_id=agent_id, limit=10)
    monitor = _chosen(monitors["items"], str(agent_id))
    improvements = read("list_improvements", agent_id=agent_id, limit=25)["items"]
    results = _results(monitor) if monitor else []
    return frame | {
        "monitors": monitors,
        "monitor": monitor,
        "results": results,
        "measuring": _measurement_choices(monitor) if monitor and not results else None,
        "check": _watched_check(),
        "preview": _preview(),
        "connections": _connection_choices(frame["project"]["id"]),
        "deployments": read_page("list_deployments", agent_id=agent_id, limit=10),
        "selected": {it["id"]: it["summary"] for it in improvements if it["selected_at"]},
    }


def _chosen(monitors: list[Json], agent_id: str) -> Json | None:
    if wanted := request.args.get("monitor"):
        monitors = [read("get_monitor", monitor_id=wanted), *monitors]
    return next((each for each in monitors if each["agent_id"] == agent_id), None)


def _results(monitor: Json) -> list[Json]:
    """Return a result for each measurement in force, regressions first."""
    of_monitor = {"monitor_id": monitor["id"], "limit": _MOST_LISTED}
    ongoing = read("list_series", ongoing=True, **of_monitor)["items"]
    latest = {each["measurement_id"]: each["latest"] for each in ongoing}
    changes = {each["name"]: each for each in monitor["changes"]}
    results = [
        {"measurement": it, "latest": latest.get(it["id"]), "change": changes.get(it["name"])}
        for it in reversed(read("list_measurements", active=True, **of_monitor)["items"])
    ]
    results.sort(key=lambda each: (each["change"] or {}).get("verdict") != "regressed")
    for place, result in enumerate(results):
        deployment_id = (result["latest"] or {}).get("deployment_id")
        result["deployment"] = deployment_id and read("get_deployment", deployment_id=deployment_id)
        result["plot"] = _plotted(result["measurement"]) if place < _MOST_CHARTED else None
    return results


def _preview() -> Json | None:
    """Return the selector that was just previewed, with what it matched."""
    sent = g.get("submission")
    if not sent or not sent.reply or "matched" not in sent.reply:
        return None
    return {**sent.reply, "selector": as_json(SelectorSchema(), sent.typed)}


def _monitor_frame(monitor_id: UUID | str) -> Json:
    monitor = read("get_monitor", monitor_id=monitor_id)
    return {"monitor": monitor, "project": read("get_project", project_id=monitor["project_id"])}


def _connection_choices(project_id: str) -> dict[str, str]:
    connections = read("list_connections", project_id=project_id, limit=100)["items"]
    pulled = {each["id"]: f"Pull from {each['name']}" for each in connections}
    return {"": "Sent or imported", **pulled}


def _watched_check() -> Json | None:
    """Return the task that Analyze now has just started."""
    task_id = request.args.get("check")
    return read("get_task", task_id=task_id) if task_id else None


@page("/monitors", "production/monitors.html")
def monitors() -> Json:
    """List monitors."""
    return {"monitors": read_page("list_monitors")}


@page("/monitors/<uuid:monitor_id>", "production/monitor.html")
def monitor(monitor_id: UUID) -> Json:
    """Show a monitor with its measurements, series and observations."""
    frame, its_own = _monitor_frame(monitor_id), {"monitor_id": monitor_id, "limit": _ROWS}
    series_id = request.args.get("comparisons")
    return frame | {
        "check": _watched_check(),
        "connections": _connection_choices(frame["project"]["id"]),
        "measurements": read_page("list_measurements", cursor_name="measurements", **its_own),
        "series": read_page("list_series", cursor_name="series", **its_own),
        "observations": read_page("list_observations", **its_own),
        "judged": read_page("list_judged_traces", cursor_name="judged", **its_own),
        "comparisons": series_id
        and read_page("list_comparisons", cursor_name="earlier", series_id=series_id),
    }


@page("/observations/<uuid:observation_id>", "production/observation.html")
def observation(observation_id: UUID) -> Json:
    """Show an observation, and the traces behind one of its comparisons."""
    shown = read("get_observation", observation_id=observation_id)
    comparisons, asked = shown["comparisons"], request.args
    named = {each["deployment_id"] for each in comparisons} - {None}
    wanted = [each for each in comparisons if each["id"] == asked.get("comparison")]
    changes = [each for each in comparisons if each["material_change"]]
    chosen = next(iter(wanted + changes + comparisons), None)
    filters = {name: asked.get(name) for name in ("side", "failed", "min_latency_ms")}
    return _monitor_frame(shown["monitor_id"]) | {
        "observation": shown,
        "deployments": {each: read("get_deployment", deployment_id=each) for each in named},
        "chosen": chosen,
        "traces": chosen
        and read_page("list_compared_traces", comparison_id=chosen["id"], limit=_ROWS, **filters),
    }


@page("/monitors/<uuid:monitor_id>/measure", "production/measure.html")
def new_measurement(monitor_id: UUID) -> Json:
    """Offer the form for a new measurement."""
    frame = _monitor_frame(monitor_id)
    return frame | {"measuring": _measurement_choices(frame["monitor"])}


@page("/measurements/<uuid:measurement_id>", "production/measurement.html")
def measurement(measurement_id: UUID) -> Json:
    """Show one version of a measurement with its chart."""
    shown = read("get_measurement", measurement_id=measurement_id)
    issue_id = shown["issue_id"]
    # A trial reads weeks of traces, so it is run only on request.
    is_tried = request.args.get("trial")
    return _monitor_frame(shown["monitor_id"]) | {
        "measurement": shown,
        "trial": read("get_measurement_trial", measurement_id=measurement_id) if is_tried else None,
        "plot": _plotted(shown, _CHARTED_DAYS.get(request.args.get("days", ""))),
        "issues": {issue_id: read("get_issue", issue_id=issue_id)["title"]} if issue_id else {},
    }


def _plotted(measurement: Json, days: int | None = None) -> Plot:
    since = (clock.now() - timedelta(days=days)).isoformat() if days else None
    return plot(read("get_measurement_chart", measurement_id=measurement["id"], since=since))


def _measurement_choices(monitor: Json) -> Json:
    """Return what can be measured, suggestions first, and which the URL picks."""
    suggestions = read("suggest_measurements", monitor_id=monitor["id"])["items"]
    carried = {each["definition"]["metric"] for each in suggestions} - {"quality"}
    others: list[Json] = [
        {"definition": {"metric": it}, "basis": None} for it in METRICS if it not in carried
    ]
    choices = {measured(each["definition"]): each for each in (*suggestions, *others)}
    wanted = request.args.get("measure")
    chosen = wanted if wanted in choices else next(iter(choices))
    issues = []
    if choices[chosen]["definition"]["metric"] == "issue_recurrence":
        of_agent = {"project_id": monitor["project_id"], "agent_id": monitor["agent_id"]}
        issues = read("list_issues", limit=200, **of_agent)["items"]
    return {
        "choices": choices,
        "chosen": chosen,
        "issues": {issue["id"]: issue["title"] for issue in issues},
    }
