"""Tasks."""

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read_page
from app.interfaces.web.routing import page


@page("/tasks", "tasks/list.html")
def tasks() -> Json:
    return {"tasks": read_page("list_tasks", state=request.args.get("state"))}
