"""ratchet notifications."""

import shlex
from uuid import UUID

import click

from app.core.text import counted
from app.integrations.notifiers import NOTIFIERS
from app.interfaces.cli.builder import action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_channel
from app.interfaces.cli.options import json_option, limit_option
from app.interfaces.cli.shell import variable_or_asked
from app.interfaces.cli.terminal import (
    print_err,
    print_json,
    print_list,
    print_out,
    print_reply,
    print_trial,
)
from app.interfaces.presentation import local_time

_CHANNELS = "/api/notification-channels"


@click.group()
def notifications() -> None:
    """Read alerts, and send them to Telegram, Slack or a webhook."""


@notifications.command()
@click.argument("kind", type=click.Choice(list(NOTIFIERS)))
@click.option("--name", help="What to call the channel.")
@click.option("--chat-id", help="Of the Telegram chat.")
@json_option
def add(kind: str, name: str | None, chat_id: str | None, as_json: bool) -> None:
    """Add a channel, which gets every alert from now on.

    It takes TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID, SLACK_WEBHOOK_URL, or RELAY_URL and RELAY_KEY
    from the environment, and asks for what is not set there.
    """
    body = {"chat_id": chat_id} if chat_id else {}
    for field in NOTIFIERS[kind].fields:
        if field.name not in body:
            body[field.name] = variable_or_asked(field.variable, field.required, field.is_secret)
    added = Client.connect().post(_CHANNELS, {"kind": kind, "name": name, **body})
    print_reply(added, _show_channel, as_json)
    print_err(f"Next: ratchet notifications test {added['name']}")


@notifications.command()
@click.argument("name")
@json_option
def test(name: str, as_json: bool) -> None:
    """Send a test message. If it arrives, a stopped or failing channel is ready again."""
    client = Client.connect()
    trial = client.post(f"{_CHANNELS}/{choose_channel(client, name)['id']}/test")
    print_trial(trial, "{message}", as_json)


@notifications.command()
@click.argument("name")
@click.option("--alert", "alert_id", type=click.UUID, metavar="ID", help="Only this one.")
@json_option
def resend(name: str, alert_id: UUID | None, as_json: bool) -> None:
    """Send again the alerts that a channel failed to deliver."""
    client = Client.connect()
    body = {"alert_id": str(alert_id)} if alert_id else {}
    channel = client.post(f"{_CHANNELS}/{choose_channel(client, name)['id']}/resend", body)
    if as_json:
        print_json(channel)
    elif channel["waiting"]:
        waiting = counted(channel["waiting"], "alert")
        print_out(f"Sending {waiting}. `ratchet notifications list` shows how that went.")
    else:
        print_out(f"The channel {channel['name']} has no alert to send again.")


@notifications.command()
@click.option("--all", "everything", is_flag=True, help="Also those that were acknowledged.")
@limit_option(20)
@json_option
def alerts(everything: bool, limit: int, as_json: bool) -> None:
    """Show the alerts that wait for a person, newest first."""
    only_open = {} if everything else {"acknowledged": False}
    latest = Client.connect().get("/api/alerts", limit=limit, **only_open)
    if as_json:
        print_json(latest)
        return
    empty = "There are no alerts." if everything else "No alert waits for you."
    print_list(latest["items"], _show_alert, empty)
    if latest["next_cursor"]:
        print_out("There are older ones. Raise --limit.")


@notifications.command()
@click.argument("alert_ids", type=click.UUID, nargs=-1, required=True)
def acknowledge(alert_ids: tuple[UUID, ...]) -> None:
    """Record that you have seen these alerts."""
    client = Client.connect()
    for alert_id in alert_ids:
        alert = client.post(f"/api/alerts/{alert_id}/acknowledge")
        print_out(f"Acknowledged: {alert['title']}")


def _show_channel(channel: Json) -> None:
    waiting = f", {counted(channel['waiting'], 'alert')} waiting" if channel["waiting"] else ""
    print_out(f"{channel['name']}  {channel['destination']}  {channel['state']}{waiting}")
    if channel["error"]:
        is_retrying = channel["state"] == "retrying" and channel["retry_at"]
        retry = f" Next try: {local_time(channel['retry_at'])}." if is_retrying else ""
        print_out(f"  {channel['error']}{retry}")
    if channel["failed"]:
        command = f"ratchet notifications resend {shlex.quote(channel['name'])}"
        print_out(f"  {counted(channel['failed'], 'alert')} not delivered: `{command}`.")


def _show_alert(alert: Json) -> None:
    print_out(f"{local_time(alert['created_at'])}  {alert['title']}", "bold")
    lines = [*alert["text"].splitlines(), alert["link"]]
    for delivery in alert["deliveries"]:
        lines.append(f"{delivery['channel']}: {delivery['state']}. {delivery['error'] or ''}")
    seen = f", acknowledged by {alert['acknowledged_by']}" if alert["acknowledged_at"] else ""
    for line in [*lines, f"Id: {alert['id']}{seen}"]:
        print_out(f"  {line}".rstrip())


list_command(
    notifications,
    "list",
    "List channels, with the reason where one fails.",
    _CHANNELS,
    row=_show_channel,
    empty="There are no channels yet. `ratchet notifications add` makes one.",
)
action_command(
    notifications,
    "remove",
    "Remove a channel and its credentials. The alerts stay.",
    _CHANNELS + "/{channel_id}/remove",
    click.argument("name"),
    view="The channel {name} was removed.",
    has_json=False,
)
