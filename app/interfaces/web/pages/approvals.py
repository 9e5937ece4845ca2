"""The approval loop: the registry of prompts, proposals and cycles."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.core.errors import NotFound, Unavailable
from app.interfaces.web.charts.scores import interval_axis
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page

_EVENTS_SHOWN = 10
_MOST_PROJECTS = 1000


@page("/prompts", "loop/prompts.html")
def prompts() -> Json:
    """List each agent's active prompt."""
    return {
        "prompts": read_page("list_prompts"),
        "projects": read("list_projects", limit=_MOST_PROJECTS)["items"],
        "new_name": request.args.get("agent", "").strip(),
    }


@page("/prompts/<slug>", "loop/prompt.html")
def prompt(slug: str) -> Json:
    """Show an agent's prompt with its versions and events."""
    versions = read_page("list_prompt_versions", agent=slug)
    active = next(iter(read("list_prompt_versions", agent=slug, state="active")["items"]), None)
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


@page("/proposals", "loop/proposals.html")
def proposals() -> Json:
    """List proposals."""
    wanted = {name: request.args.get(name) for name in ("state", "agent")}
    return {"proposals": read_page("list_proposals", **wanted)}


@page("/proposals/<uuid:proposal_id>", "loop/proposal.html")
def proposal(proposal_id: UUID) -> Json:
    """Show a proposal with its test."""
    shown = read("get_proposal", proposal_id=proposal_id)
    agent = read("get_agent", agent_id=shown["agent_id"])
    return {"proposal": shown, "agent": agent, "interval_axis": interval_axis}


@page("/cycles", "loop/cycles.html")
def cycles() -> Json:
    """List cycles, with the agents' health."""
    stats, health, problem = read("get_loop_stats", with_health=False), None, None
    try:
        # That reads a whole day's traces, so it is done only on request.
        if request.args.get("now"):
            health = read_page(
                "list_health", cursor_name="health", status=request.args.get("status")
            )
        elif last := stats["last_cycle"]:
            health = read_page("list_cycle_health", cursor_name="health", cycle_id=last["id"])
    # Health may come from another service, and the rest of the page does not.
    except (Unavailable, NotFound) as error:
        problem = str(error)
    return {
        "stats": stats,
        "cycles": read_page("list_cycles"),
        "health": health,
        "problem": problem,
    }


@page("/cycles/<uuid:cycle_id>", "loop/cycle.html")
def cycle(cycle_id: UUID) -> Json:
    """Show a cycle with its proposals."""
    return {
        "cycle": read("get_cycle", cycle_id=cycle_id),
        "health": read_page("list_cycle_health", cursor_name="health", cycle_id=cycle_id),
        "proposals": read_page("list_proposals", cycle_id=cycle_id),
    }
