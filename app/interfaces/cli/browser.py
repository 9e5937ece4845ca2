"""ratchet open."""

import os
import sys
import webbrowser

import click

from app.interfaces.cli.client import Client
from app.interfaces.cli.terminal import err, json_option, print_json


def sign_in_link(client: Client) -> str:
    return client.url.rstrip("/") + str(client.post("/api/sign-in-links")["path"])


@click.command("open")
@json_option
def open_admin(as_json: bool) -> None:
    """Open the web admin, signed in."""
    link = sign_in_link(Client.connect())
    if as_json:
        print_json({"url": link})
        return
    click.echo(link)
    # Without a screen, Python would start a text browser in this terminal.
    has_screen = sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if not (has_screen and webbrowser.open(link)):
        err.print("Open this link in a browser. It works once, within ten minutes.")
