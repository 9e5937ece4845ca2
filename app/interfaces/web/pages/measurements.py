"""Defining a measurement, and one version of it."""

from datetime import timedelta
from uuid import UUID

from flask import request

from app.core import clock
from app.core.database import Json
from app.interfaces.web.charts.windows import Plot, plot
from app.interfaces.web.pages.monitors import monitor_frame
from app.interfaces.web.pages.production_words import measured
from app.interfaces.web.reading import read
from app.interfaces.web.routing import page
from schemas.measurements import METRICS

_CHARTED_DAYS = {"7": 7, "90": 90, "365": 365}


@page("/monitors/<uuid:monitor_id>/measure", "production/measure.html")
def new_measurement(monitor_id: UUID) -> Json:
    frame = monitor_frame(monitor_id)
    return frame | {"measuring": measurement_choices(frame["monitor"])}


@page("/measurements/<uuid:measurement_id>", "production/measurement.html")
def measurement(measurement_id: UUID) -> Json:
    shown = read("get_measurement", measurement_id=measurement_id)
    issue_id = shown["issue_id"]
    # A trial reads weeks of traces, so it is run only on request.
    is_tried = request.args.get("trial")
    return monitor_frame(shown["monitor_id"]) | {
        "measurement": shown,
        "trial": read("get_measurement_trial", measurement_id=measurement_id) if is_tried else None,
        "plot": plotted(shown, _CHARTED_DAYS.get(request.args.get("days", ""))),
        "issues": {issue_id: read("get_issue", issue_id=issue_id)["title"]} if issue_id else {},
    }


def plotted(measurement: Json, days: int | None = None) -> Plot:
    since = (clock.now() - timedelta(days=days)).isoformat() if days else None
    return plot(read("get_measurement_chart", measurement_id=measurement["id"], since=since))


def measurement_choices(monitor: Json) -> Json:
    """What the traffic suggests comes first. The address says which one the form starts from."""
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
