"""ratchet agents: detects a project's agents, and corrects what was found."""

import json
from pathlib import Path
from typing import Any

import click

from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.interfaces.cli.agent_table import print_agents, print_skipped
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.option_groups import together
from app.interfaces.cli.project_choice import choose_agent, choose_project, project_option
from app.interfaces.cli.report import conclude
from app.interfaces.cli.terminal import json_option, out, plain, print_items, print_json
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


@click.group()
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
        conclude(client, task, as_json)
        return
    out.print(plain(f"{project['name']} at {task['result']['revision'][:8]}\n"))
    _print_list(client.all(f"{route}/agents"))
    print_skipped(task["result"]["skipped"])
    for note in task["result"]["notes"]:
        out.print(plain(f"\n{note}", "yellow"))


@agents.command("list")
@click.option("--all", "inactive", is_flag=True, help="Also those that are excluded or gone.")
@project_option
@json_option
def list_agents(inactive: bool, project: str | None, as_json: bool) -> None:
    """List a project's agents."""
    listed = _agents_of(Client.connect(), project, inactive)
    if as_json:
        print_items(listed)
    else:
        _print_list(listed)


@agents.command()
@click.argument("agent")
@project_option
@json_option
def show(agent: str, project: str | None, as_json: bool) -> None:
    """Show the binding of an agent, given by name or id."""
    _print_binding(choose_agent(Client.connect(), project, agent), as_json)


@agents.command()
@click.argument("name")
@_binding_options
def add(name: str, project: str | None, as_json: bool, **binding: Any) -> None:
    """Add an agent that no scan finds."""
    client = Client.connect()
    route = f"/api/projects/{choose_project(client, project)['id']}/agents"
    _print_binding(client.post(route, {"name": name, **_changes(binding)}), as_json)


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
    """Change an agent's binding. A list that is given replaces the old one."""
    if not (changes := _changes(binding)):
        raise click.UsageError("Give at least one option that changes something.")
    _act(agent, project, "edit", as_json, changes)


@agents.command()
@click.argument("agent")
@project_option
@json_option
def exclude(agent: str, project: str | None, as_json: bool) -> None:
    """Leave an agent out, also after later scans."""
    _act(agent, project, "exclude", as_json)


@agents.command()
@click.argument("agent")
@project_option
@json_option
def include(agent: str, project: str | None, as_json: bool) -> None:
    """Take back an exclusion."""
    _act(agent, project, "include", as_json)


def _act(
    agent: str, project: str | None, action: str, as_json: bool, body: Json | None = None
) -> None:
    client = Client.connect()
    route = f"/api/agents/{choose_agent(client, project, agent)['id']}/{action}"
    _print_binding(client.post(route, body), as_json)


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


def _agents_of(client: Client, project: str | None, inactive: bool) -> list[Json]:
    route = f"/api/projects/{choose_project(client, project)['id']}/agents"
    return client.all(route, inactive=inactive)


def _print_list(listed: list[Json]) -> None:
    if listed:
        print_agents(listed)
    else:
        out.print("There are no agents. Run `ratchet agents detect`, or `ratchet agents add NAME`.")


def _print_binding(agent: Json, as_json: bool) -> None:
    if as_json:
        print_json(agent)
        return
    print_agents([agent], with_total=False)
    selector = agent["selector"] and json.dumps(agent["selector"], ensure_ascii=False)
    for label, values in {
        "Id": [agent["id"]],
        "Prompts": [prompt["slot"] for prompt in agent["prompts"]],
        "Owns": agent["owned_paths"],
        "Tools": agent["tools"],
        "Memory": [agent["memory_store"]],
        "Traces": [
            selector and selector + ("" if agent["selector_confirmed"] else " (unconfirmed)")
        ],
        "Edited": agent["edited"],
    }.items():
        if any(values):
            out.print(plain(f"{label:<8}", "dim"), plain(", ".join(values)))
