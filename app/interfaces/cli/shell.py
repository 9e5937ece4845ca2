"""Hands this shell's model, editor and variables to the service, which cannot see the shell."""

import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import asdict

import click

from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.core.settings import settings
from app.core.variables import from_environment, is_ratchets_own
from app.integrations.brains import stated_prices
from app.integrations.editors import EditorName
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import print_err
from schemas.editors import EDITOR_FORMS

editor_option = click.option(
    "--editor", metavar="NAME", help=f"Who edits code, in place of RATCHET_EDITOR: {EDITOR_FORMS}."
)


def shell_brain() -> Json | None:
    """Return the model that this shell names, as a request takes it."""
    if settings().model:
        ModelName.parse(str(settings().model))
    brain: Json = {
        "model": settings().model,
        "url": settings().model_url,
        "key": settings().model_key,
    }
    if providers := settings().providers:
        brain["providers"] = {name: asdict(access) for name, access in providers.items()}
    if stated_prices(settings().model_prices) and any(brain.values()):
        brain["prices"] = settings().model_prices
    return brain if any(brain.values()) else None


def hand_over_editor(client: Client, project_path: str, name: str | None) -> str | None:
    """Store the editor's key and URL as project secrets, and return the request's `editor`."""
    name = name or settings().editor
    if program := EditorName.parse(name).program:
        values = {each: os.environ[each] for each in program.variables if os.environ.get(each)}
        client.post(f"{project_path}/secrets", {"values": values})
    return name


def hand_over_variables(client: Client, agent: Json, names: Collection[str] = ()) -> None:
    """Store the agent's variables and those in `names`, and say which are not set here."""
    stored = hand_over(client, agent["project_id"], [*agent["variables"], *names])
    if unset := [name for name in names if name not in stored and not is_ratchets_own(name)]:
        print_err(f"Not set in this shell: {', '.join(unset)}.")
    if kept := [name for name in agent["variables"] if name in stored and name not in os.environ]:
        said = (
            f"Not set in this shell, so the stored value holds: {', '.join(kept)}. To drop one: "
            f"ratchet secrets remove {kept[0]} --project {agent['project_id']}"
        )
        print_err(said)


def hand_over(client: Client, project_id: str, names: Iterable[str]) -> list[str]:
    """Store the named variables that are set as project secrets. Return all secrets' names."""
    from app.scanner import with_companions  # Slow to load.

    values = from_environment(
        with_companions([each for each in names if not is_ratchets_own(each)])
    )
    secrets = client.post(f"/api/projects/{project_id}/secrets", {"values": values})
    if values:
        said = f"Handed over from this shell, and stored encrypted: {', '.join(values)}."
        print_err(said, "dim")
    return list(secrets["names"])


def variable_or_asked(name: str, is_required: bool, is_secret: bool = True) -> str:
    """Return a variable's value, or ask for it at a terminal.

    A secret never comes from a flag: the shell's history and the process list would show it.
    """
    value = os.environ.get(name, "")
    if not value and sys.stdin.isatty() and (is_required or is_secret):
        question = name if is_required else f"{name} (Enter for none)"
        default = None if is_required else ""
        value = click.prompt(question, default, is_secret, show_default=False, err=True)
    if is_required and not value.strip():
        raise InvalidInput(f"Set {name}, or run this in a terminal to be asked for it.")
    return value


def shell_path() -> str | None:
    """Return this shell's PATH, or None if the service may be on another machine."""
    return None if settings().url else os.environ.get("PATH")
