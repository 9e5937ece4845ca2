"""The detached service does not see this shell, so commands hand over the variables they name."""

import os
import sys
from collections.abc import Collection, Iterable

import click

from app.core.errors import InvalidInput
from app.core.settings import settings
from app.core.variables import from_environment, is_ratchets_own
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import err, plain
from app.scanner import with_companions


def hand_over_variables(client: Client, agent: Json, names: Collection[str] = ()) -> None:
    stored = hand_over(client, agent["project_id"], [*agent["variables"], *names])
    if unset := [name for name in names if name not in stored and not is_ratchets_own(name)]:
        err.print(plain(f"Not set in this shell: {', '.join(unset)}."))
    if kept := [name for name in agent["variables"] if name in stored and name not in os.environ]:
        said = (
            f"Not set in this shell, so the stored value holds: {', '.join(kept)}. To drop one: "
            f"ratchet secrets remove {kept[0]} --project {agent['project_id']}"
        )
        err.print(plain(said))


def hand_over(client: Client, project_id: str, names: Iterable[str]) -> list[str]:
    """Those that are set, as the project's secrets. Returns the names of all its secrets."""
    values = from_environment(
        with_companions([each for each in names if not is_ratchets_own(each)])
    )
    secrets = client.post(f"/api/projects/{project_id}/secrets", {"values": values})
    if values:
        said = f"Handed over from this shell, and stored encrypted: {', '.join(values)}."
        err.print(plain(said, "dim"))
    return list(secrets["names"])


def variable_or_asked(name: str, is_required: bool, is_secret: bool = True) -> str:
    """A secret never comes from a flag: the shell's history and the process list would show it."""
    value = os.environ.get(name, "")
    if not value and sys.stdin.isatty() and (is_required or is_secret):
        question = name if is_required else f"{name} (Enter for none)"
        default = None if is_required else ""
        value = click.prompt(question, default, is_secret, show_default=False, err=True)
    if is_required and not value.strip():
        raise InvalidInput(f"Set {name}, or run this in a terminal to be asked for it.")
    return value


def shell_path() -> str | None:
    """A PATH means nothing on another machine."""
    return None if settings().url else os.environ.get("PATH")
