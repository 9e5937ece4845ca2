"""ratchet agents: detects a project's agents, and corrects what was found."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.interfaces.cli.agent_table import print_agents, print_skipped
from app.interfaces.cli.builder import ListingGroup, action_command, list_command, show_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.lookups import agent_path, choose_agent, choose_project, project_path
from app.interfaces.cli.options import json_option, project_option, together
from app.interfaces.cli.reports import report_task
from app.interfaces.cli.system_tree import print_system
from app.interfaces.cli.terminal import out, plain, print_out, print_reply
from app.interfaces.presentation import short_revision
from schemas.bindings import NewAgentSchema

_binding_options = together(
    click.option(
        "--prompt",
        "prompts",
        multiple=True,
        metavar="SLOT",
        help="A file, or FILE#NAME. Repeatable.",
    ),
    click.option(
        "--owns",
        "owned_paths",
        multiple=True,
        metavar="PATH",
        help="What Ratchet may change. Repeatable.",
    ),
    click.option("--tool", "tools", multiple=True, metavar="NAME", help="Repeatable."),
    click.option("--model", metavar="NAME"),
    click.option("--memory-store", metavar="NAME"),
    click.option("--service", metavar="NAME", help="Its traces are those with this service.name."),
    click.option("--selector", metavar="JSON", help="A whole selector, in place of --service."),
    project_option,
    json_option,
)


@click.group(cls=ListingGroup)
def agents() -> None:
    """Detect, list, add, edit and exclude agents."""


@agents.command()
@click.argument("source", metavar="[FOLDER|URL|PROJECT]", default=".")
@click.option("--ref", metavar="REF", help="The branch, tag or commit of a project from a URL.")
@click.option("--name", help="The project's name. One that so far has only traces gets this code.")
@json_option
def detect(source: str, ref: str | None, name: str | None, as_json: bool) -> None:
    """Add a folder or git URL as a project, and find the agents in its newest commit."""
    client = Client.connect()
    if Path(source).is_dir() or ("/" in source and ":" not in source):
        folder = existing_folder(Path(source))
        project = client.post("/api/projects", {"path": str(folder), "name": name})
    elif ":" in source:
        project = client.post("/api/projects", {"git_url": source, "git_ref": ref, "name": name})
    else:
        project = choose_project(client, source)
    route = f"/api/projects/{project['id']}"
    task = follow(client, client.post(f"{route}/refresh", {"git_ref": ref} if ref else {}))
    if as_json or task["state"] != "succeeded":
        report_task(client, task, as_json)
        return
    print_out(f"{project['name']} at {short_revision(task['result']['revision'])}\n")
    _print_list(client.all(f"{route}/agents"))
    print_skipped(task["result"]["skipped"])
    for note in task["result"]["notes"]:
        print_out(f"\n{note}", "yellow")


@agents.command()
@click.argument("name")
@_binding_options
def add(name: str, project: str | None, as_json: bool, **binding: Any) -> None:
    """Add an agent that is not detected."""
    client = Client.connect()
    route = f"{project_path(client, project)}/agents"
    print_reply(client.post(route, {"name": name, **_changes(binding)}), _print_binding, as_json)


@agents.command()
@click.argument("agent")
@click.option("--name", metavar="NAME")
@click.option(
    "--reset",
    multiple=True,
    type=click.Choice(list(NewAgentSchema().fields)),
    help="Go back to what was detected. Repeatable.",
)
@_binding_options
def edit(agent: str, project: str | None, as_json: bool, **binding: Any) -> None:
    """Change an agent's settings. A list that is given replaces the old one."""
    if not (changes := _changes(binding)):
        raise click.UsageError("Give at least one option that changes something.")
    client = Client.connect()
    edited = client.post(f"{agent_path(client, project, agent)}/edit", changes)
    print_reply(edited, _print_binding, as_json)


def _changes(options: Json) -> Json:
    changes = {name: value for name, value in options.items() if value not in (None, ())}
    try:
        selector = json.loads(changes.pop("selector", "{}"))
        selector = {
            **selector,
            **({"service": changes.pop("service")} if "service" in changes else {}),
        }
    except (ValueError, TypeError):
        raise InvalidInput('--selector takes a JSON object, such as {"name": "triage"}.') from None
    return changes | ({"selector": selector} if selector else {})


def _print_list(listed: Sequence[Json]) -> None:
    if listed:
        print_agents(list(listed))
    else:
        print_out("There are no agents. Run `ratchet agents detect`, or `ratchet agents add NAME`.")


def _print_binding(agent: Json) -> None:
    print_agents([agent], with_total=False)
    selector = agent["selector"] and json.dumps(agent["selector"], ensure_ascii=False)
    for label, values in {
        "Id": [agent["id"]],
        "Prompts": [prompt["slot"] for prompt in agent["prompts"]],
        "Owns": agent["system_paths"],
        "Tools": agent["tools"],
        "Memory": [agent["memory_store"]],
        "Traces": [
            selector and selector + ("" if agent["selector_confirmed"] else " (unconfirmed)")
        ],
        "Quoting": ["Changes may quote customers" if agent["may_quote_customers"] else None],
        "Edited": agent["edited"],
    }.items():
        if any(values):
            out.print(plain(f"{label:<8}", "dim"), plain(", ".join(values)))
    if agent["system"] or len(agent["slots"]) > len(agent["prompts"]):
        print_system(agent)


_agent_argument = click.argument("agent")
list_command(
    agents,
    "list",
    "List a project's agents. This is the default.",
    "/api/projects/{project_id}/agents",
    click.option("--all", "inactive", is_flag=True, help="Also those that are excluded or gone."),
    project_option,
    table=_print_list,
)
show_command(
    agents,
    "show",
    "Show the settings of an agent, given by name or id.",
    "/api/agents/{agent_id}",
    _agent_argument,
    project_option,
    view=_print_binding,
)
for _action, _summary in {
    "exclude": "Leave an agent out, also when agents are detected again.",
    "include": "Take back an exclusion.",
}.items():
    action_command(
        agents,
        _action,
        _summary,
        f"/api/agents/{{agent_id}}/{_action}",
        _agent_argument,
        project_option,
        view=_print_binding,
    )
for _action, _summary in {
    "grant": "Give an agent one of the project's secrets.",
    "revoke": "Keep a secret from an agent. Its value stays stored.",
}.items():
    action_command(
        agents,
        _action,
        _summary,
        f"/api/agents/{{agent_id}}/{_action}",
        _agent_argument,
        click.argument("name"),
        project_option,
        view=lambda granted: print_out(f"It is granted {', '.join(granted['names']) or 'none'}."),
    )


@agents.command()
@_agent_argument
@click.option("--into", required=True, metavar="AGENT", help="The agent with code, which stays.")
@project_option
@json_option
def join(agent: str, into: str, project: str | None, as_json: bool) -> None:
    """Make an agent that only traces show part of the agent in the code that it really is."""
    client = Client.connect()
    twin, kept = (choose_agent(client, project, name) for name in (agent, into))
    joined = client.post(f"/api/agents/{twin['id']}/join", {"into": kept["id"]})
    print_reply(joined, _print_binding, as_json)


action_command(
    agents,
    "quoting",
    "Allow or forbid customers' words in an agent's prompts, code and pull requests.",
    "/api/agents/{agent_id}/quoting",
    _agent_argument,
    click.option("--allow/--forbid", "allowed", default=False, help="By default, forbidden."),
    project_option,
    view=_print_binding,
)
