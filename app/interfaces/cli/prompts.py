"""ratchet prompts: the registry from which agents fetch their prompts."""

from typing import BinaryIO
from urllib.parse import quote

import click

from app.core.errors import InvalidInput
from app.core.text import decode, encoding_note, one_line, shorten
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.project_choice import choose_project, project_option
from app.interfaces.cli.terminal import (
    err,
    json_option,
    out,
    plain,
    print_diff,
    print_items,
    print_json,
    short_time,
)

_VERSION = click.IntRange(1, 2**31 - 1)


@click.group()
def prompts() -> None:
    """Keep the prompts that agents fetch at start-up. AGENT is an agent's slug."""


@prompts.command("list")
@click.argument("agent", required=False)
@json_option
def list_prompts(agent: str | None, as_json: bool) -> None:
    """List each agent's active prompt, or every version of one agent's."""
    listed = Client.connect().all(f"{_path(agent)}/versions" if agent else "/api/prompts")
    if as_json:
        print_items(listed)
        return
    for prompt in listed:
        when = short_time(prompt["activated_at"] or prompt["created_at"])
        start = shorten(one_line(prompt["text"]), 60)
        out.print(plain(f"{_name(prompt)}  {prompt['state']:<7}  {when}  {start}"))
    if not listed:
        out.print("The registry is empty. Add a prompt with `ratchet prompts push AGENT FILE`.")


@prompts.command()
@click.argument("agent")
@click.argument("version", type=_VERSION, required=False)
@json_option
def show(agent: str, version: int | None, as_json: bool) -> None:
    """Print the active prompt, or a given version."""
    prompt = Client.connect().get(f"{_path(agent)}/versions/{version}" if version else _path(agent))
    if as_json:
        print_json(prompt)
    else:
        out.print(plain(prompt["text"].removesuffix("\n")))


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
        err.print(plain(note))
    client = Client.connect()
    if project:
        client.stay_in(choose_project(client, project, first_name=agent)["id"])
    prompt = client.post(_path(agent), {"text": decoded.text})
    if as_json:
        print_json(prompt)
    elif prompt["state"] == "active":
        out.print(plain(f"{_name(prompt)} is active, in the project {prompt['project_id']}."))
    else:
        command = f"ratchet prompts activate {prompt['agent']} {prompt['version']}"
        out.print(plain(f"{_name(prompt)} is a draft. Make it active with `{command}`."))


@prompts.command()
@click.argument("agent")
@click.argument("version", type=_VERSION)
@click.option("--against", type=_VERSION, metavar="VERSION", help="By default the active one.")
@json_option
def diff(agent: str, version: int, against: int | None, as_json: bool) -> None:
    """Show what a version changes."""
    query = {"against": against} if against else {}
    found = Client.connect().get(f"{_path(agent)}/versions/{version}/diff", **query)
    if as_json:
        print_json(found)
    else:
        text = found["diff"] or f"It has the same text as version {found['against']}."
        print_diff(text.split("\n"))


@prompts.command()
@click.argument("agent")
@click.argument("version", type=_VERSION)
@json_option
def activate(agent: str, version: int, as_json: bool) -> None:
    """Approve a draft, or return to an earlier version."""
    _show_active(Client.connect().post(f"{_path(agent)}/versions/{version}/activate"), as_json)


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
        out.print(f"Version {leaving} was rolled back.")
    _show_active(prompt, as_json)


def _show_active(prompt: Json, as_json: bool) -> None:
    if as_json:
        print_json(prompt)
    else:
        out.print(plain(f"{_name(prompt)} is active. Agents fetch it when they next start."))


def _name(prompt: Json) -> str:
    return f"{prompt['agent']} v{prompt['version']}"


def _path(agent: str) -> str:
    if not any(character.isalnum() for character in agent):
        raise InvalidInput("An agent's name needs a letter or a digit.")
    # A slug has a dash where its name has a slash.
    return f"/api/prompts/{quote(agent.replace('/', '-'), safe='')}"
