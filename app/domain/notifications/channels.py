"""Adding, testing and removing channels."""

import json
from contextlib import suppress
from itertools import count
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.encryption import decrypt, encrypt
from app.core.errors import Conflict, InvalidInput
from app.domain.notifications.messages import trial_message
from app.domain.notifications.models import Alert, Channel, Delivery, DeliveryState
from app.domain.notifications.retries import BRIEF_TRIES, LONGEST_IN_OUTBOX
from app.integrations.notifiers import (
    NOTIFIERS,
    DeliveryFailure,
    Fault,
    Notification,
    Target,
    problems,
    secrets_of,
    send,
    tidied,
)


def add_channel(session: Session, kind: str, name: str | None, given: Target) -> Channel:
    if kind not in NOTIFIERS:
        raise ValidationError({"kind": [f"Must be one of: {', '.join(NOTIFIERS)}."]})
    notifier, target = NOTIFIERS[kind], tidied(given)
    if found := problems(notifier, target):
        raise ValidationError({field: [problem] for field, problem in found.items()})
    if twin := leading_to(session, kind, target):
        raise Conflict(f"The channel {twin.name} leads there already.")
    new = insert(Channel).values(
        name=name or _free_name(session, kind),
        kind=kind,
        destination=notifier.destination(target),
        encrypted_target=sealed(target),
    )
    channel: Channel | None = session.scalar(new.on_conflict_do_nothing().returning(Channel))
    if channel is None:
        raise Conflict("A channel has that name already. Give another.")
    return channel


def remove_channel(session: Session, channel_id: UUID) -> Channel:
    channel = Channel.get(session, channel_id, lock=True)
    if channel.from_environment and channel.encrypted_target:
        variables = ", ".join(field.variable for field in NOTIFIERS[channel.kind].fields)
        raise Conflict(
            f"This channel comes from the environment. Restart Ratchet with {variables} set to "
            "nothing, since a restart keeps what is only unset."
        )
    session.delete(channel)
    return channel


def try_channel(session: Session, channel_id: UUID) -> DeliveryFailure | None:
    """Sends a message at once. If it arrives, the channel's unread recent alerts are sent next."""
    failure = send_through(Channel.get(session, channel_id), trial_message())
    channel = Channel.get(session, channel_id, lock=True)
    if failure:
        channel.error = failure.reason
        return failure
    channel.restart()
    is_news = Alert.acknowledged_at.is_(None), Alert.created_at > clock.now() - LONGEST_IN_OUTBOX
    _queue_again(session, channel, *is_news)
    return None


def resend(session: Session, channel_id: UUID, alert_id: UUID | None) -> Channel:
    """Puts a channel's failed deliveries back in the outbox, or only that of one alert."""
    channel = Channel.get(session, channel_id, lock=True)
    if channel.encrypted_target is None:
        raise Conflict(f"{channel.error} Set it, and restart Ratchet.")
    which = [Alert.id == Alert.get(session, alert_id).id] if alert_id else []
    if not _queue_again(session, channel, *which) and alert_id:
        raise Conflict(f"That alert has no failed delivery to {channel.name}.")
    if channel.waiting:
        # The error stays until something arrives.
        channel.is_stopped, channel.tries, channel.retry_at = False, 0, None
    return channel


def channels_in_trouble(session: Session) -> list[Channel]:
    """Those that are stopped or failing, or have been retrying for over a minute or so."""
    has_just_begun = Channel.tries.between(1, BRIEF_TRIES)
    troubled = Channel.is_stopped | (Channel.error.is_not(None) & ~has_just_begun)
    return list(session.scalars(select(Channel).where(troubled).order_by(Channel.position)))


def _queue_again(session: Session, channel: Channel, *which: ColumnElement[bool]) -> int:
    failed = update(Delivery).filter_by(channel_id=channel.id, state=DeliveryState.FAILED)
    queued = failed.where(Delivery.alert_id.in_(select(Alert.id).where(*which))).values(
        state=DeliveryState.PENDING, attempts=0, resent_at=clock.now()
    )
    return len(session.scalars(queued.returning(Delivery.id)).all())


def send_through(channel: Channel, message: Notification) -> DeliveryFailure | None:
    try:
        target = target_of(channel)
    except InvalidInput as error:
        return DeliveryFailure(Fault.CHANNEL, str(error))
    return send(NOTIFIERS[channel.kind], target, message)


def channel_secrets(session: Session) -> list[str]:
    """For masking. An agent may use the same bot, and its traces may repeat the token."""
    secrets = []
    for channel in session.scalars(select(Channel)):
        with suppress(InvalidInput):
            secrets += secrets_of(NOTIFIERS[channel.kind], target_of(channel))
    return secrets


def unreadable_channels(session: Session) -> list[str]:
    names = []
    for channel in session.scalars(select(Channel).where(Channel.encrypted_target.is_not(None))):
        try:
            target_of(channel)
        except InvalidInput:
            names.append(f"the channel {channel.name}")
    return sorted(names)


def leading_to(session: Session, kind: str, target: Target) -> Channel | None:
    """A second channel with the same target would deliver every alert twice."""
    for channel in session.scalars(select(Channel).where(Channel.kind == kind)):
        with suppress(InvalidInput):
            if target_of(channel) == target:
                return channel
    return None


def sealed(target: Target) -> str:
    return encrypt(json.dumps(target))


def target_of(channel: Channel) -> Target:
    if channel.encrypted_target is None:
        raise InvalidInput(channel.error)
    target: Target = json.loads(decrypt(channel.encrypted_target))
    return target


def _free_name(session: Session, kind: str) -> str:
    taken = set(session.scalars(select(Channel.name)))
    names = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
