"""The home page, the first steps, alerts and downloads."""

import io
import re
from uuid import UUID

from flask import abort, request, send_file
from werkzeug import Response

from app.core.database import Json
from app.interfaces.web.routing import page, web
from app.interfaces.web.viewer import read, read_page
from app.operations.catalogue import operations_by_name

_SUBJECT = re.compile(r"/([a-z-]+)/([0-9a-f-]{36})\Z")
# By the collection in an alert's link: the page's, and what a button calls it.
_PAGES = {
    "proposals": ("proposals", "Open the proposal"),
    "observations": ("observations", "See the evidence"),
    "monitors": ("monitors", "Open the monitor"),
    "notifications": ("settings/notifications", "Open the channel"),
    "notification-channels": ("settings/notifications", "Open the channel"),
}


@page("/", "home/home.html")
def home() -> Json:
    """Show what waits for a person, and the agents."""
    return {
        "setup": read("get_setup"),
        "needs": read("list_needs", limit=request.args.get("each")),
        "agents": read_page("list_agent_summaries"),
    }


@page("/setup", "home/setup.html")
def first_steps() -> Json:
    """Show the steps to a first improvement."""
    return {"setup": read("get_setup")}


@page("/alerts", "alerts/list.html")
def alerts() -> Json:
    """List alerts."""
    acknowledged = {"unread": False, "read": True}.get(request.args.get("show", ""))
    return {"alerts": read_page("list_alerts", acknowledged=acknowledged)}


@page("/alerts/<uuid:alert_id>", "alerts/one.html")
def alert(alert_id: UUID) -> Json:
    """Show an alert."""
    found = read("get_alert", alert_id=alert_id)
    return {"alert": found, "subject": _subject(found)}


def _subject(alert: Json) -> tuple[str, str] | None:
    """Return the path of what an alert is about, and a button's text."""
    if (linked := _SUBJECT.search(alert["link"])) and linked[1] in _PAGES:
        collection, label = _PAGES[linked[1]]
        return f"/{collection}/{linked[2]}", label
    return (f"/agents/{alert['agent_id']}", "Open the agent") if alert["agent_id"] else None


@web.get("/download/<name>")
def download(name: str) -> Response:
    """Send the file that an operation returns, such as a patch or an export."""
    operation = operations_by_name().get(name)
    if operation is None or operation.reply or operation.writes:
        abort(404)
    file = read(name, **request.args.to_dict())
    return send_file(io.BytesIO(file.content), "application/octet-stream", True, file.name)
