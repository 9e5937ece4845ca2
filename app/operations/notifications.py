"""Alerts, and the channels that carry them."""

from typing import Any
from uuid import UUID

from sqlalchemy import update

from app.core import clock
from app.core.database import Json
from app.domain import notifications
from app.domain.notifications import Alert, Channel, Delivery, DeliveryState
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.notifications import (
    AlertPageSchema,
    AlertQuerySchema,
    AlertSchema,
    ChannelPageSchema,
    ChannelSchema,
    ChannelTestSchema,
    DeliveryPageSchema,
    DeliveryQuerySchema,
    NewChannelSchema,
    ResendSchema,
)

_CHANNELS = "/api/notification-channels"
_CHANNEL = _CHANNELS + "/{channel_id}"


@operation("GET /api/alerts", request=AlertQuerySchema, reply=AlertPageSchema)
def list_alerts(
    context: Context, acknowledged: bool | None, limit: int, cursor: str | None, **wanted: Any
) -> Page[Alert]:
    """List alerts, newest first, each with how its delivery to every channel stands.

    With acknowledged=false, only those that still wait for a person.
    """
    conditions = [getattr(Alert, name) == value for name, value in wanted.items()]
    if acknowledged is not None:
        conditions.append(Alert.acknowledged_at.is_not(None) == acknowledged)
    return page(context.session, Alert, *conditions, limit=limit, cursor=cursor, newest_first=True)


@operation("GET /api/alerts/{alert_id}", reply=AlertSchema)
def get_alert(context: Context, alert_id: UUID) -> Alert:
    """Show an alert."""
    return Alert.get(context.session, alert_id)


@operation("POST /api/alerts/{alert_id}/acknowledge", reply=AlertSchema)
def acknowledge_alert(context: Context, alert_id: UUID) -> Alert:
    """Record that a person has seen an alert.

    That changes nothing about its cause.
    """
    return notifications.acknowledge_alert(context.session, alert_id, context.caller.name)


@operation(f"GET {_CHANNELS}", request=PageQuerySchema, reply=ChannelPageSchema)
def list_channels(context: Context, **paging: Any) -> Page[Channel]:
    """List the channels that alerts are sent to, with the reason where one fails."""
    return page(context.session, Channel, **paging)


@operation(f"POST {_CHANNELS}", request=NewChannelSchema, reply=ChannelSchema, status=201)
def add_channel(context: Context, kind: str, name: str | None, **target: str) -> Channel:
    """Add a channel, which gets every alert from now on.

    Telegram needs token and chat_id. Slack and a webhook need url. They are encrypted, and never
    returned. Test the channel next.
    """
    return notifications.add_channel(context.session, kind, name, target)


@operation(f"GET {_CHANNEL}", reply=ChannelSchema)
def get_channel(context: Context, channel_id: UUID) -> Channel:
    """Show a channel."""
    return Channel.get(context.session, channel_id)


@operation(f"POST {_CHANNEL}/test", reply=ChannelTestSchema)
def test_channel(context: Context, channel_id: UUID) -> Json:
    """Send a test message now.

    If it arrives, the channel is ready, and sends the past week's alerts that waited for it, or
    that it gave up and nobody has acknowledged. If not, the channel is failing.
    """
    failure = notifications.try_channel(context.session, channel_id)
    return {"ok": not failure, "message": failure.reason if failure else "The message was taken."}


@operation(f"POST {_CHANNEL}/resend", request=ResendSchema, reply=ChannelSchema)
def resend_alerts(context: Context, channel_id: UUID, alert_id: UUID | None) -> Channel:
    """Send again the alerts whose delivery to a channel failed, however old they are.

    A channel that had stopped tries again.
    """
    return notifications.resend_alerts(context.session, channel_id, alert_id)


@operation(f"POST {_CHANNEL}/remove", reply=ChannelSchema)
def remove_channel(context: Context, channel_id: UUID) -> Channel:
    """Remove a channel, with its credentials and deliveries.

    The alerts stay.
    """
    return notifications.remove_channel(context.session, channel_id)


@operation(f"GET {_CHANNEL}/deliveries", request=DeliveryQuerySchema, reply=DeliveryPageSchema)
def list_deliveries(
    context: Context, channel_id: UUID, state: str | None, **paging: Any
) -> Page[Delivery]:
    """List what a channel has sent, failed to send, or has yet to send, newest first."""
    conditions = [Delivery.channel_id == Channel.get(context.session, channel_id).id]
    if state:
        conditions.append(Delivery.state == DeliveryState(state))
    return page(context.session, Delivery, *conditions, newest_first=True, **paging)


@operation("POST /api/alerts/{alert_id}/acknowledge-earlier", reply=AlertSchema)
def acknowledge_alerts_up_to(context: Context, alert_id: UUID) -> Alert:
    """Acknowledge an alert and all before it. Those that came since stay unread."""
    newest = Alert.get(context.session, alert_id)
    unread = update(Alert).where(Alert.acknowledged_at.is_(None), Alert.position <= newest.position)
    seen = unread.values(acknowledged_at=clock.now(), acknowledged_by=context.caller.name)
    context.session.execute(seen)
    return newest
