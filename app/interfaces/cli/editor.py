"""The editor that this shell names. The detached service does not see the shell."""

import os

import click

from app.core.settings import settings
from app.integrations.editors import EditorName
from app.interfaces.cli.client import Client
from schemas.editors import EDITOR_FORMS

editor_option = click.option(
    "--editor", metavar="NAME", help=f"Who edits code, in place of RATCHET_EDITOR: {EDITOR_FORMS}."
)


def hand_over_editor(client: Client, project_path: str, name: str | None) -> str | None:
    """Stores the editor's key and URL as project secrets. Returns the request's `editor`."""
    name = name or settings().editor
    if program := EditorName.parse(name).program:
        values = {each: os.environ[each] for each in program.variables if os.environ.get(each)}
        client.post(f"{project_path}/secrets", {"values": values})
    return name
