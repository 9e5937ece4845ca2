"""Puts alerts into the outbox."""

from collections.abc import Iterable
from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.notifications.alerts import raise_alert
from app.domain.notifications.models import Alert, Channel, Delivery

_BATCH = 200


def route_new_alerts(session: Session) -> None:
    new = select(Alert).where(~Alert.is_routed).order_by(Alert.position).limit(_BATCH)
    alerts = session.scalars(new.with_for_update(skip_locked=True, key_share=True)).all()
    _route(session, alerts, _channels(session))


def stop_channel(session: Session, channel: Channel, why: str) -> None:
    """The other channels tell of it."""
    channel.stop(why)
    alert = raise_alert(
        session,
        key=f"channel stopped {uuid4()}",
        kind="channel_stopped",
        title=f"The channel {channel.name} has stopped",
        text=f"{why} Alerts wait for it. Mend the cause and run `ratchet notifications test`, "
        "or replace the channel.",
        path=f"/settings/notifications/{channel.id}",
    )
    _route_past(session, alert, channel)


def report_refusal(session: Session, channel: Channel, refused: Alert) -> None:
    """Tells the other channels that this one refuses alerts, once until it delivers one again."""
    if refused.kind == "channel_failing":
        # Two channels that refuse only these would report each other without end.
        return
    delivered_at = channel.last_delivered_at or channel.created_at
    alert = raise_alert(
        session,
        key=f"channel failing {channel.id} {delivered_at.timestamp()}",
        kind="channel_failing",
        title=f"The channel {channel.name} refused an alert",
        text=f"{channel.error} Once that is mended: `ratchet notifications resend {channel.id}`.",
        path=f"/api/notification-channels/{channel.id}",
    )
    _route_past(session, alert, channel)


def _route_past(session: Session, alert: Alert | None, channel: Channel) -> None:
    if alert:
        _route(session, [alert], [other for other in _channels(session) if other is not channel])


def _channels(session: Session) -> list[Channel]:
    """Locked against removal only."""
    every = select(Channel).order_by(Channel.position)
    return list(session.scalars(every.with_for_update(read=True, key_share=True)))


def _route(session: Session, alerts: Iterable[Alert], channels: list[Channel]) -> None:
    for alert in alerts:
        alert.is_routed = True
        session.add_all(Delivery(alert_id=alert.id, channel_id=channel.id) for channel in channels)
