"""Monitors, and what each of their checks saw."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page

_ROWS = 10


def monitor_frame(monitor_id: UUID | str) -> Json:
    monitor = read("get_monitor", monitor_id=monitor_id)
    return {"monitor": monitor, "project": read("get_project", project_id=monitor["project_id"])}


def connection_choices(project_id: str) -> dict[str, str]:
    connections = read("list_connections", project_id=project_id, limit=100)["items"]
    pulled = {each["id"]: f"Pull from {each['name']}" for each in connections}
    return {"": "Pushed and imported traces", **pulled}


def watched_check() -> Json | None:
    """The task that Analyze now has just started."""
    task_id = request.args.get("check")
    return read("get_task", task_id=task_id) if task_id else None


@page("/monitors", "production/monitors.html")
def monitors() -> Json:
    return {"monitors": read_page("list_monitors")}


@page("/monitors/<uuid:monitor_id>", "production/monitor.html")
def monitor(monitor_id: UUID) -> Json:
    frame, its_own = monitor_frame(monitor_id), {"monitor_id": monitor_id, "limit": _ROWS}
    series_id = request.args.get("looks")
    return frame | {
        "check": watched_check(),
        "connections": connection_choices(frame["project"]["id"]),
        "measurements": read_page("list_measurements", cursor_name="measurements", **its_own),
        "series": read_page("list_series", cursor_name="series", **its_own),
        "observations": read_page("list_observations", **its_own),
        "looks": series_id
        and read_page("list_comparisons", cursor_name="earlier", series_id=series_id),
    }


@page("/observations/<uuid:observation_id>", "production/observation.html")
def observation(observation_id: UUID) -> Json:
    shown = read("get_observation", observation_id=observation_id)
    comparisons, asked = shown["comparisons"], request.args
    named = {each["deployment_id"] for each in comparisons} - {None}
    wanted = [each for each in comparisons if each["id"] == asked.get("comparison")]
    changes = [each for each in comparisons if each["material_change"]]
    chosen = next(iter(wanted + changes + comparisons), None)
    filters = {name: asked.get(name) for name in ("side", "status", "min_latency_ms")}
    return monitor_frame(shown["monitor_id"]) | {
        "observation": shown,
        "deployments": {each: read("get_deployment", deployment_id=each) for each in named},
        "chosen": chosen,
        "traces": chosen
        and read_page("list_compared_traces", comparison_id=chosen["id"], limit=_ROWS, **filters),
    }
