"""An agent's Production tab: what is still missing, and then the verdicts."""

from uuid import UUID

from flask import g, request

from app.core.database import Json
from app.interfaces.web.form_values import as_json
from app.interfaces.web.pages.agent import agent_frame
from app.interfaces.web.pages.measurements import measurement_choices, plotted
from app.interfaces.web.pages.monitors import connection_choices, watched_check
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page
from schemas.selectors import SelectorSchema

_MOST_LISTED = 100
_MOST_CHARTED = 6


@page("/agents/<uuid:agent_id>/production", "production/tab.html")
def agent_production(agent_id: UUID) -> Json:
    frame = agent_frame(agent_id)
    monitors = read("list_agent_monitors", agent_id=agent_id, limit=10)
    monitor = _chosen(monitors["items"], str(agent_id))
    improvements = read("list_improvements", agent_id=agent_id, limit=25)["items"]
    results = _results(monitor) if monitor else []
    return frame | {
        "monitors": monitors,
        "monitor": monitor,
        "results": results,
        "measuring": measurement_choices(monitor) if monitor and not results else None,
        "check": watched_check(),
        "preview": _preview(),
        "connections": connection_choices(frame["project"]["id"]),
        "deployments": read_page("list_deployments", agent_id=agent_id, limit=10),
        "selected": {it["id"]: it["summary"] for it in improvements if it["selected_at"]},
    }


def _chosen(monitors: list[Json], agent_id: str) -> Json | None:
    if wanted := request.args.get("monitor"):
        monitors = [read("get_monitor", monitor_id=wanted), *monitors]
    return next((each for each in monitors if each["agent_id"] == agent_id), None)


def _results(monitor: Json) -> list[Json]:
    """One for each measurement in force, regressions first."""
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
        result["plot"] = plotted(result["measurement"]) if place < _MOST_CHARTED else None
    return results


def _preview() -> Json | None:
    """Only the preview's form stays on this page with a reply. What it tried can be confirmed."""
    sent = g.get("submission")
    if not sent or not sent.reply or "matched" not in sent.reply:
        return None
    return {**sent.reply, "selector": as_json(SelectorSchema(), sent.typed)}
