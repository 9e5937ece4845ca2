"""Alerts."""

import re
from uuid import UUID

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page

_SUBJECT = re.compile(r"/([a-z-]+)/([0-9a-f-]{36})\Z")
# By the collection in an alert's link: the page's, and what a button calls it.
_PAGES = {
    "proposals": ("proposals", "Open the proposal"),
    "observations": ("observations", "See the evidence"),
    "monitors": ("monitors", "Open the monitor"),
    "notifications": ("settings/notifications", "Open the channel"),
    "notification-channels": ("settings/notifications", "Open the channel"),
}


@page("/alerts", "alerts/list.html")
def alerts() -> Json:
    acknowledged = {"unread": False, "read": True}.get(request.args.get("show", ""))
    return {"alerts": read_page("list_alerts", acknowledged=acknowledged)}


@page("/alerts/<uuid:alert_id>", "alerts/one.html")
def alert(alert_id: UUID) -> Json:
    found = read("get_alert", alert_id=alert_id)
    return {"alert": found, "subject": _subject(found)}


def _subject(alert: Json) -> tuple[str, str] | None:
    """The path of what it is about, and a button's text."""
    if (linked := _SUBJECT.search(alert["link"])) and linked[1] in _PAGES:
        collection, label = _PAGES[linked[1]]
        return f"/{collection}/{linked[2]}", label
    return (f"/agents/{alert['agent_id']}", "Open the agent") if alert["agent_id"] else None
