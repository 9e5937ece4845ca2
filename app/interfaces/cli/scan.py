"""ratchet scan: shows the agents in a folder, without the service."""

from pathlib import Path

import click

from app.config import CONFIG_FILE
from app.core.folders import existing_folder
from app.core.text import storable
from app.interfaces.cli.agent_table import print_agents, print_skipped
from app.interfaces.cli.options import json_option
from app.interfaces.cli.system_tree import print_system
from app.interfaces.cli.terminal import print_json, print_out
from app.scanner import FoundAgent, distinct_names, scan as scan_folder


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default=".")
@json_option
def scan(path: Path, as_json: bool) -> None:
    """Find the agents in PATH, their systems and their prompts. Runs none of its code."""
    found = scan_folder(existing_folder(path))
    both = [*found.agents, *found.teams]
    described = storable(list(map(_described, both, distinct_names(both))))
    agents, teams = described[: len(found.agents)], described[len(found.agents) :]
    skipped = [{"path": each.path, "reason": each.reason} for each in found.skipped]
    if as_json:
        print_json({"agents": agents, "teams": teams, "skipped": skipped})
        return
    if agents:
        print_agents(described)
        for agent in described:
            has_descriptions = any(each["tool"] for each in agent["slots"])
            if agent["is_entry"] and (agent["system"] or has_descriptions):
                print_system(agent)
    else:
        print_out(f"No agent was found. Declare yours in a {CONFIG_FILE}, with its `prompts`.")
    print_skipped(skipped)


def _described(agent: FoundAgent, name: str) -> dict[str, object]:
    return {
        "name": name,
        "path": agent.path,
        "line": agent.line,
        "framework": agent.framework,
        "prompts": [
            {"path": site.path, "line": site.line, "slot": site.slot} for site in agent.prompts
        ],
        "model": agent.model,
        "tools": agent.tools,
        "is_entry": agent.is_entry,
        "system": agent.system
        and {
            "nodes": [{"name": node.name, "kind": node.kind} for node in agent.system.nodes],
            "links": [vars(link) for link in agent.system.links],
        },
        "slots": [
            {
                "path": site.path,
                "line": site.line,
                "slot": site.slot,
                **vars(site.role),
                "name": site.role.name or site.slot,
            }
            for site in agent.slots
        ],
        **({"members": agent.members} if agent.members else {}),
    }
