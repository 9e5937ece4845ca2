"""The task's part: which delivery is next, and what an attempt changes."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.notifications.messages import message_of
from app.domain.notifications.models import Alert, Channel, Delivery, DeliveryState
from app.domain.notifications.retries import (
    ATTEMPTS_IN_FRONT,
    LONGEST_IN_OUTBOX,
    MOST_TRIES,
    next_try,
)
from app.domain.notifications.routing import report_refusal, stop_channel
from app.integrations.notifiers import DeliveryFailure, Fault, Notification


@dataclass(frozen=True)
class Parcel:
    delivery_id: UUID
    channel: Channel
    message: Notification


def next_parcel(session: Session, channel_id: UUID, task_id: UUID) -> Parcel | None:
    """None when nothing waits, or when the channel is no longer this task's."""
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
    in_turn = (Delivery.attempts >= ATTEMPTS_IN_FRONT, Delivery.position)
    delivery = session.scalar(select(Delivery).where(pending).order_by(*in_turn).limit(1))
    if delivery is None:
        channel.tries, channel.retry_at = 0, None
        return None
    return Parcel(delivery.id, channel, message_of(Alert.get(session, delivery.alert_id)))


def record_attempt(session: Session, parcel: Parcel, failure: DeliveryFailure | None) -> None:
    """After a fault that is not the message's own, the channel is no longer the task's."""
    if (channel := _locked(session, parcel.channel.id)) is None:
        return
    delivery = Delivery.get(session, parcel.delivery_id)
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
