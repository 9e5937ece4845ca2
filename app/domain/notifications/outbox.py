"""The outbox: one delivery for each alert and channel, retried until it arrives or is given up.

The tick routes new alerts, and starts one task for each channel that has something to send. That
task calls `next_outgoing_alert` and `record_attempt` in turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from uuid import UUID, uuid4

from sqlalchemy import Select, exists, func, or_, select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.next_steps import NextStep
from app.core.retries import Backoff
from app.domain.notifications.alerts import raise_alert
from app.domain.notifications.channels import LONGEST_IN_OUTBOX, sync_environment_channels
from app.domain.notifications.models import Alert, Channel, Delivery, DeliveryState
from app.domain.tasks import GOING, NOTIFY, NotifyInput, Task, TaskState, move, submit
from app.integrations.notifiers import DeliveryFailure, Fault, Notification

_BATCH = 200
# With the waits below, about a day. Tries are counted, since a laptop may sleep through hours.
MOST_TRIES = 30
# After so many attempts an alert lets later ones pass, since it may itself be the cause.
ATTEMPTS_IN_FRONT = 8

_BACKOFF = Backoff.exponential(first=2, longest=3600, growth=3)


def start_deliveries() -> None:
    """Route new alerts, and start a task for each channel that is due."""
    _sync_environment_once()
    with transaction() as session:
        if not session.scalar(select(or_(exists().where(~Alert.is_routed), _due().exists()))):
            return
        route_new_alerts(session)
        due = _due().with_for_update(skip_locked=True, key_share=True)
        for channel in session.scalars(due.order_by(Channel.position)).all():
            _start(session, channel)


@cache
def _sync_environment_once() -> None:
    with transaction() as session:
        sync_environment_channels(session)


def _due() -> Select[Channel]:
    return select(Channel).where(
        ~Channel.is_stopped,
        or_(Channel.retry_at.is_(None), Channel.retry_at <= clock.now()),
        exists().where(Delivery.channel_id == Channel.id, Delivery.state == DeliveryState.PENDING),
        ~exists().where(Task.id == Channel.task_id, Task.state.in_(GOING)),
    )


def _start(session: Session, channel: Channel) -> None:
    if channel.task_id:
        earlier = Task.get(session, channel.task_id, lock=True)
        if earlier.state in GOING:
            return
        if not earlier.finished_at:
            move(session, earlier, TaskState.CANCELLED, "A new task took over its deliveries.")
    if channel.tries >= MOST_TRIES:
        cause = channel.error or "Its tasks did not finish."
        stop_channel(session, channel, f"{cause} Ratchet tried {channel.tries} times.")
        return
    channel.task_id = submit(session, NOTIFY, NotifyInput(channel.id), auto_resume=True).id
    channel.tries += 1
    channel.retry_at = next_try(channel.tries)


def route_new_alerts(session: Session) -> None:
    """Give each channel a delivery of each new alert."""
    new = select(Alert).where(~Alert.is_routed).order_by(Alert.position).limit(_BATCH)
    alerts = session.scalars(new.with_for_update(skip_locked=True, key_share=True)).all()
    _route(session, alerts, _channels(session))


def stop_channel(session: Session, channel: Channel, why: str) -> None:
    """Stop a channel, and report that through the other channels."""
    channel.stop(why)
    test = NextStep.TEST_CHANNEL.link("send a test message", channel_id=channel.id)
    alert = raise_alert(
        session,
        key=f"channel stopped {uuid4()}",
        kind="channel_stopped",
        title=f"The channel {channel.name} has stopped",
        text=f"{why} Alerts wait for it. Mend the cause and {test}, or replace the channel.",
        path=f"/settings/notifications/{channel.id}",
    )
    _route_past(session, alert, channel)


def report_refusal(session: Session, channel: Channel, refused: Alert) -> None:
    """Tell the other channels that this one refuses alerts, once until it delivers again."""
    if refused.kind == "channel_failing":
        # Two channels that refuse only these would report each other without end.
        return
    delivered_at = channel.last_delivered_at or channel.created_at
    resend = NextStep.RESEND_ALERTS.link("send the failed alerts again", channel_id=channel.id)
    alert = raise_alert(
        session,
        key=f"channel failing {channel.id} {delivered_at.timestamp()}",
        kind="channel_failing",
        title=f"The channel {channel.name} refused an alert",
        text=f"{channel.error} Once that is mended, {resend}.",
        path=f"/settings/notifications/{channel.id}",
    )
    _route_past(session, alert, channel)


def _route_past(session: Session, alert: Alert | None, channel: Channel) -> None:
    if alert:
        _route(session, [alert], [other for other in _channels(session) if other is not channel])


def _channels(session: Session) -> list[Channel]:
    """Return all channels, locked against removal only."""
    every = select(Channel).order_by(Channel.position)
    return list(session.scalars(every.with_for_update(read=True, key_share=True)))


def _route(session: Session, alerts: Iterable[Alert], channels: list[Channel]) -> None:
    for alert in alerts:
        alert.is_routed = True
        session.add_all(Delivery(alert_id=alert.id, channel_id=channel.id) for channel in channels)


@dataclass(frozen=True)
class OutgoingAlert:
    """A delivery with all that is needed to send it outside a transaction."""

    delivery_id: UUID
    channel: Channel
    message: Notification


def next_outgoing_alert(session: Session, channel_id: UUID, task_id: UUID) -> OutgoingAlert | None:
    """Return what to send next. None if nothing waits, or the channel is another task's."""
    channel = _locked(session, channel_id)
    if channel is None or channel.task_id != task_id or channel.is_stopped:
        return None
    pending = (Delivery.channel_id == channel.id) & (Delivery.state == DeliveryState.PENDING)
    queued_at = func.coalesce(Delivery.resent_at, Delivery.created_at)
    session.execute(
        update(Delivery)
        .where(pending, queued_at < clock.now() - LONGEST_IN_OUTBOX)
        .values(state=DeliveryState.FAILED, error=f"It waited over {LONGEST_IN_OUTBOX.days} days.")
    )
    order = (Delivery.attempts >= ATTEMPTS_IN_FRONT, Delivery.position)
    delivery = session.scalar(select(Delivery).where(pending).order_by(*order).limit(1))
    if delivery is None:
        channel.tries, channel.retry_at = 0, None
        return None
    return OutgoingAlert(delivery.id, channel, _message_of(Alert.get(session, delivery.alert_id)))


def record_attempt(
    session: Session, outgoing: OutgoingAlert, failure: DeliveryFailure | None
) -> None:
    """Store how an attempt ended.

    After a failure that is not about the message, the task loses the channel, and the tick retries.
    """
    if (channel := _locked(session, outgoing.channel.id)) is None:
        return
    delivery = Delivery.get(session, outgoing.delivery_id)
    delivery.attempts += 1
    if failure is None:
        delivery.state, delivery.error = DeliveryState.DELIVERED, None
        delivery.delivered_at = channel.last_delivered_at = clock.now()
        channel.error, channel.tries, channel.retry_at = None, 0, None
        return
    delivery.error = channel.error = failure.reason
    if failure.fault is Fault.MESSAGE:
        delivery.state, channel.tries, channel.retry_at = DeliveryState.FAILED, 0, None
        report_refusal(session, channel, Alert.get(session, delivery.alert_id))
        return
    if failure.fault is Fault.CHANNEL:
        stop_channel(session, channel, failure.reason)
    else:
        channel.tries = max(channel.tries, 1)
        channel.retry_at = next_try(channel.tries, failure.wait_seconds)
        # Others got through meanwhile, or the channel would stop first.
        if delivery.attempts >= MOST_TRIES > channel.tries:
            delivery.state = DeliveryState.FAILED
    channel.task_id = None


def _locked(session: Session, channel_id: UUID) -> Channel | None:
    return session.get(Channel, channel_id, with_for_update={"key_share": True})


def next_try(tries: int, asked_seconds: float | None = None) -> datetime:
    """Return when to try a channel again, which is never sooner than the receiver asked."""
    return clock.now() + timedelta(seconds=_BACKOFF.seconds(max(tries, 1), asked_seconds))


def _message_of(alert: Alert) -> Notification:
    return Notification(
        alert.id,
        alert.kind,
        alert.title,
        alert.text_with_links,
        alert.link,
        alert.created_at,
        alert.project_id,
        alert.agent_id,
    )
