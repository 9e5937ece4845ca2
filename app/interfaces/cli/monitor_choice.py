"""Which monitor a command means."""

import click

from app.core.errors import InvalidInput, NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.record_choice import SHORTEST_PREFIX

monitor_option = click.option(
    "--monitor", metavar="MONITOR", help="Not needed if it is the only one."
)
monitor_argument = click.argument("monitor", required=False)


def choose_monitor(client: Client, wanted: str | None) -> Json:
    """By its id, the start of that, or its agent's name."""
    known = client.all("/api/monitors")
    found = [each for each in known if wanted in (None, each["agent_name"])]
    if not found and wanted and len(wanted) >= SHORTEST_PREFIX:
        found = [each for each in known if each["id"].startswith(wanted.lower())]
    if len(found) == 1:
        return found[0]
    if not found:
        which = f"no monitor {wanted}" if wanted else "no monitor yet"
        raise NotFound(f"There is {which}. `ratchet monitors add` starts one.")
    listed = "".join(
        f"\n  {each['id']}  {each['agent_name']} in {each['environment']}" for each in found[:20]
    )
    raise InvalidInput(f"Name one of these monitors by its id:{listed}")


def monitor_path(client: Client, wanted: str | None) -> str:
    return f"/api/monitors/{choose_monitor(client, wanted)['id']}"
