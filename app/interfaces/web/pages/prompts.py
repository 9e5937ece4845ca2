"""The registry of prompts."""

from flask import request

from app.core.database import Json
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page

_EVENTS_SHOWN = 10
_MOST_PROJECTS = 1000


@page("/prompts", "loop/prompts.html")
def prompts() -> Json:
    return {
        "prompts": read_page("list_prompts"),
        "projects": read("list_projects", limit=_MOST_PROJECTS)["items"],
        "new_name": request.args.get("agent", "").strip(),
    }


@page("/prompts/<slug>", "loop/prompt.html")
def prompt(slug: str) -> Json:
    versions = read_page("list_prompt_versions", agent=slug)
    active = read("get_prompt", agent=slug) if _has_active(slug) else None
    shown, difference = active, None
    if number := request.args.get("version"):
        shown = read("get_prompt_version", agent=slug, version=number)
    if shown and active:
        against = request.args.get("against")
        difference = read("diff_prompt", agent=slug, version=shown["version"], against=against)
    wanted = {"agent": slug, "failing": request.args.get("show") == "failing"}
    return {
        "slug": slug,
        "active": active,
        "shown": shown,
        "difference": difference,
        "versions": versions,
        "events": read_page("list_events", cursor_name="events", limit=_EVENTS_SHOWN, **wanted),
    }


def _has_active(slug: str) -> bool:
    return bool(read("list_prompt_versions", agent=slug, state="active", limit=1)["items"])
