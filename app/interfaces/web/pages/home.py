"""The home page, and the first steps."""

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page


@page("/", "home/home.html")
def home() -> Json:
    return {
        "setup": read("get_setup"),
        "needs": read("list_needs", limit=request.args.get("each")),
        "agents": read_page("list_agent_summaries"),
    }


@page("/setup", "home/setup.html")
def first_steps() -> Json:
    return {"setup": read("get_setup")}
