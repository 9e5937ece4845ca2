"""ratchet notifications."""

import shlex
from uuid import UUID

import click

from app.core.errors import NotFound, RatchetError
from app.core.text import counted
from app.integrations.notifiers import NOTIFIERS
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.terminal import (
    err,
    json_option,
    out,
    plain,
    print_items,
    print_json,
    short_time,
)
from app.interfaces.cli.variables import variable_or_asked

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
    if as_json:
        print_json(added)
    else:
        _show_channel(added)
    err.print(plain(f"Next: ratchet notifications test {added['name']}"))


@notifications.command("list")
@json_option
def list_channels(as_json: bool) -> None:
    """List channels, with the reason where one fails."""
    listed = Client.connect().all(_CHANNELS)
    if as_json:
        print_items(listed)
        return
    for channel in listed:
        _show_channel(channel)
    if not listed:
        out.print("There are no channels yet. `ratchet notifications add` makes one.")


@notifications.command()
@click.argument("name")
@json_option
def test(name: str, as_json: bool) -> None:
    """Send a test message. If it arrives, a stopped or failing channel is ready again."""
    client = Client.connect()
    trial = client.post(f"{_CHANNELS}/{_choose(client, name)['id']}/test")
    if as_json:
        print_json(trial)
    if not trial["ok"]:
        raise RatchetError(trial["message"])
    if not as_json:
        out.print(plain(trial["message"]))


@notifications.command()
@click.argument("name")
@click.option("--alert", "alert_id", type=click.UUID, metavar="ID", help="Only this one.")
@json_option
def resend(name: str, alert_id: UUID | None, as_json: bool) -> None:
    """Send again the alerts that a channel failed to deliver."""
    client = Client.connect()
    body = {"alert_id": str(alert_id)} if alert_id else {}
    channel = client.post(f"{_CHANNELS}/{_choose(client, name)['id']}/resend", body)
    if as_json:
        print_json(channel)
    elif channel["waiting"]:
        waiting = counted(channel["waiting"], "alert")
        out.print(f"Sending {waiting}. `ratchet notifications list` shows how that went.")
    else:
        out.print(plain(f"The channel {channel['name']} has no alert to send again."))


@notifications.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a channel and its credentials. The alerts stay."""
    client = Client.connect()
    removed = client.post(f"{_CHANNELS}/{_choose(client, name)['id']}/remove")
    out.print(plain(f"The channel {removed['name']} was removed."))


@notifications.command()
@click.option("--all", "everything", is_flag=True, help="Also those that were acknowledged.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
def alerts(everything: bool, limit: int, as_json: bool) -> None:
    """Show the alerts that wait for a person, newest first."""
    only_open = {} if everything else {"acknowledged": False}
    latest = Client.connect().get("/api/alerts", limit=limit, **only_open)
    if as_json:
        print_json(latest)
        return
    for alert in latest["items"]:
        _show_alert(alert)
    if latest["next_cursor"]:
        out.print("There are older ones. Raise --limit.")
    if not latest["items"]:
        out.print("There are no alerts." if everything else "No alert waits for you.")


@notifications.command()
@click.argument("alert_ids", type=click.UUID, nargs=-1, required=True)
def acknowledge(alert_ids: tuple[UUID, ...]) -> None:
    """Record that you have seen these alerts."""
    client = Client.connect()
    for alert_id in alert_ids:
        alert = client.post(f"/api/alerts/{alert_id}/acknowledge")
        out.print(plain(f"Acknowledged: {alert['title']}"))


def _choose(client: Client, name: str) -> Json:
    listed = client.all(_CHANNELS)
    found = [one for one in listed if name in (one["id"], one["name"])]
    found = found or [one for one in listed if one["kind"] == name]
    if len(found) != 1:
        raise NotFound(f"No single channel is called {name}. See `ratchet notifications list`.")
    return found[0]


def _show_channel(channel: Json) -> None:
    waiting = f", {counted(channel['waiting'], 'alert')} waiting" if channel["waiting"] else ""
    out.print(plain(f"{channel['name']}  {channel['destination']}  {channel['state']}{waiting}"))
    if channel["error"]:
        is_retrying = channel["state"] == "retrying" and channel["retry_at"]
        retry = f" Next try: {short_time(channel['retry_at'])}." if is_retrying else ""
        out.print(plain(f"  {channel['error']}{retry}"))
    if channel["failed"]:
        command = f"ratchet notifications resend {shlex.quote(channel['name'])}"
        out.print(plain(f"  {counted(channel['failed'], 'alert')} not delivered: `{command}`."))


def _show_alert(alert: Json) -> None:
    out.print(plain(f"{short_time(alert['created_at'])}  {alert['title']}", "bold"))
    lines = [*alert["text"].splitlines(), alert["link"]]
    for delivery in alert["deliveries"]:
        lines.append(f"{delivery['channel']}: {delivery['state']}. {delivery['error'] or ''}")
    seen = f", acknowledged by {alert['acknowledged_by']}" if alert["acknowledged_at"] else ""
    for line in [*lines, f"Id: {alert['id']}{seen}"]:
        out.print(plain(f"  {line}".rstrip()))
