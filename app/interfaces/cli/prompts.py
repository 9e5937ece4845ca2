"""ratchet prompts: the registry from which agents fetch their prompts."""

from typing import BinaryIO

import click

from app.core.diffs import diff_lines
from app.core.text import decode, encoding_note, one_line, shorten
from app.interfaces.cli.builder import action_command, show_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_project, escaped_slug
from app.interfaces.cli.options import json_option, project_option, together
from app.interfaces.cli.terminal import (
    print_diff,
    print_err,
    print_json,
    print_list,
    print_out,
    print_reply,
)
from app.interfaces.presentation import local_time

_VERSION = click.IntRange(1, 2**31 - 1)
_ACTIVE = "{agent} v{version} is active. Agents fetch it when they next start."


@click.group()
def prompts() -> None:
    """Keep the prompts that agents fetch at start-up. AGENT is an agent's slug."""


@prompts.command("list")
@click.argument("agent", required=False)
@json_option
def list_prompts(agent: str | None, as_json: bool) -> None:
    """List each agent's active prompt, or every version of one agent's."""
    listed = Client.connect().all(f"{_path(agent)}/versions" if agent else "/api/prompts")
    empty = "The registry is empty. Add a prompt with `ratchet prompts push AGENT FILE`."
    print_list(listed, _show_prompt, empty, as_json)


@prompts.command()
@click.argument("agent")
@click.argument("version", type=_VERSION, required=False)
@json_option
def show(agent: str, version: int | None, as_json: bool) -> None:
    """Print the active prompt, or a given version."""
    prompt = Client.connect().get(f"{_path(agent)}/versions/{version}" if version else _path(agent))
    print_reply(prompt, lambda found: print_out(found["text"].removesuffix("\n")), as_json)


@prompts.command()
@click.argument("agent")
@click.argument("file", type=click.File("rb"))
@project_option
@json_option
def push(agent: str, file: BinaryIO, project: str | None, as_json: bool) -> None:
    """Add FILE (- for standard input) as a version. The first is active, later ones are drafts."""
    name = getattr(file, "name", "The input")
    decoded = decode(file.read(), name)
    if note := encoding_note(name, decoded.encoding):
        print_err(note)
    client = Client.connect()
    if project:
        client.stay_in(choose_project(client, project, first_name=agent)["id"])
    prompt = client.post(_path(agent), {"text": decoded.text})
    if as_json:
        print_json(prompt)
    elif prompt["state"] == "active":
        print_out(f"{_name(prompt)} is active, in the project {prompt['project_id']}.")
    else:
        command = f"ratchet prompts activate {prompt['agent']} {prompt['version']}"
        print_out(f"{_name(prompt)} is a draft. Make it active with `{command}`.")


@prompts.command()
@click.argument("agent")
@click.option("--replaces", type=_VERSION, metavar="VERSION", help="Refuse unless this is active.")
@json_option
def rollback(agent: str, replaces: int | None, as_json: bool) -> None:
    """Return to the version that the active one replaced."""
    client = Client.connect()
    leaving = replaces or client.get(_path(agent))["version"]
    prompt = client.post(f"{_path(agent)}/rollback", {"replaces": leaving})
    if not as_json:
        print_out(f"Version {leaving} was rolled back.")
    print_reply(prompt, _ACTIVE, as_json)


def _show_prompt(prompt: Json) -> None:
    when = local_time(prompt["activated_at"] or prompt["created_at"])
    start = shorten(one_line(prompt["text"]), 60)
    print_out(f"{_name(prompt)}  {prompt['state']:<7}  {when}  {start}")


def _show_diff(found: Json) -> None:
    print_diff(diff_lines(found["diff"] or f"It has the same text as version {found['against']}."))


def _name(prompt: Json) -> str:
    return f"{prompt['agent']} v{prompt['version']}"


def _path(agent: str) -> str:
    return f"/api/prompts/{escaped_slug(agent)}"


_version_arguments = together(click.argument("agent"), click.argument("version", type=_VERSION))
show_command(
    prompts,
    "diff",
    "Show what a version changes.",
    "/api/prompts/{agent}/versions/{version}/diff",
    _version_arguments,
    click.option("--against", type=_VERSION, metavar="VERSION", help="By default the active one."),
    view=_show_diff,
)
action_command(
    prompts,
    "activate",
    "Approve a draft, or return to an earlier version.",
    "/api/prompts/{agent}/versions/{version}/activate",
    _version_arguments,
    view=_ACTIVE,
)
