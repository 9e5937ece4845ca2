"""The prompts that cycles propose, and the cycles themselves."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.core.errors import NotFound, Unavailable
from app.interfaces.web.charts.scores import interval_axis
from app.interfaces.web.reading import read, read_page
from app.interfaces.web.routing import page


@page("/proposals", "loop/proposals.html")
def proposals() -> Json:
    wanted = {name: request.args.get(name) for name in ("state", "agent")}
    return {"proposals": read_page("list_proposals", **wanted)}


@page("/proposals/<uuid:proposal_id>", "loop/proposal.html")
def proposal(proposal_id: UUID) -> Json:
    shown = read("get_proposal", proposal_id=proposal_id)
    agent = read("get_agent", agent_id=shown["agent_id"])
    return {"proposal": shown, "agent": agent, "interval_axis": interval_axis}


@page("/cycles", "loop/cycles.html")
def cycles() -> Json:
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
    return {
        "cycle": read("get_cycle", cycle_id=cycle_id),
        "health": read_page("list_cycle_health", cursor_name="health", cycle_id=cycle_id),
        "proposals": read_page("list_proposals", cycle_id=cycle_id),
    }
