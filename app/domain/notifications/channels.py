"""Adding, testing and removing channels, also those that environment variables declare."""

import json
import logging
import os
from contextlib import suppress
from datetime import timedelta
from itertools import count
from uuid import UUID, uuid4

from marshmallow import ValidationError
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.encryption import decrypt, encrypt
from app.core.errors import Conflict, InvalidInput
from app.core.next_steps import NextStep
from app.domain.notifications.models import Alert, Channel, Delivery, DeliveryState, public_link
from app.integrations.notifiers import (
    NOTIFIERS,
    DeliveryFailure,
    Fault,
    Notification,
    Notifier,
    Target,
    problems,
    secrets_of,
    send,
    tidied,
)

# An alert that has waited longer is given up.
LONGEST_IN_OUTBOX = timedelta(days=7)
# These take about 80 seconds. A receiver that is back by then needs nobody's attention.
_BRIEF_TRIES = 4
log = logging.getLogger(__name__)


def add_channel(session: Session, kind: str, name: str | None, given: Target) -> Channel:
    """Add a channel. Raises Conflict if its name or its target is taken."""
    if kind not in NOTIFIERS:
        raise ValidationError({"kind": [f"Must be one of: {', '.join(NOTIFIERS)}."]})
    notifier, target = NOTIFIERS[kind], tidied(given)
    if found := problems(notifier, target):
        raise ValidationError({field: [problem] for field, problem in found.items()})
    if existing := _channel_with_target(session, kind, target):
        raise Conflict(f"The channel {existing.name} leads there already.")
    new = insert(Channel).values(
        name=name or _free_name(session, kind),
        kind=kind,
        destination=notifier.destination(target),
        encrypted_target=_encrypted(target),
    )
    channel: Channel | None = session.scalar(new.on_conflict_do_nothing().returning(Channel))
    if channel is None:
        raise Conflict("A channel has that name already. Give another.")
    return channel


def remove_channel(session: Session, channel_id: UUID) -> Channel:
    """Delete a channel, unless the environment still declares it."""
    channel = Channel.get(session, channel_id, lock=True)
    if channel.from_environment and channel.encrypted_target:
        variables = ", ".join(field.variable for field in NOTIFIERS[channel.kind].fields)
        restart = NextStep.RESTART.link("Restart Ratchet")
        raise Conflict(
            f"This channel comes from the environment. {restart} with {variables} set to "
            "nothing, since a restart keeps what is only unset."
        )
    session.delete(channel)
    return channel


def try_channel(session: Session, channel_id: UUID) -> DeliveryFailure | None:
    """Send a test message now, and return its failure if it has one.

    If it arrives, the channel restarts, and its recent unread alerts that failed are sent next.
    """
    failure = send_through(Channel.get(session, channel_id), _test_message())
    channel = Channel.get(session, channel_id, lock=True)
    if failure:
        channel.error = failure.reason
        return failure
    channel.restart()
    is_unread = Alert.acknowledged_at.is_(None), Alert.created_at > clock.now() - LONGEST_IN_OUTBOX
    _queue_again(session, channel, *is_unread)
    return None


def resend_alerts(session: Session, channel_id: UUID, alert_id: UUID | None) -> Channel:
    """Put a channel's failed deliveries back in the outbox, or only that of one alert."""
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


def failing_channels(session: Session) -> list[Channel]:
    """Return the channels that are stopped or failing, or have retried for over a minute."""
    has_just_begun = Channel.tries.between(1, _BRIEF_TRIES)
    is_failing = Channel.is_stopped | (Channel.error.is_not(None) & ~has_just_begun)
    return list(session.scalars(select(Channel).where(is_failing).order_by(Channel.position)))


def _queue_again(session: Session, channel: Channel, *which: ColumnElement[bool]) -> int:
    failed = update(Delivery).filter_by(channel_id=channel.id, state=DeliveryState.FAILED)
    queued = failed.where(Delivery.alert_id.in_(select(Alert.id).where(*which))).values(
        state=DeliveryState.PENDING, attempts=0, resent_at=clock.now()
    )
    return len(session.scalars(queued.returning(Delivery.id)).all())


def send_through(channel: Channel, message: Notification) -> DeliveryFailure | None:
    """Make one attempt to send a message, and return its failure if it has one."""
    try:
        target = target_of(channel)
    except InvalidInput as error:
        return DeliveryFailure(Fault.CHANNEL, str(error))
    return send(NOTIFIERS[channel.kind], target, message)


def channel_secrets(session: Session) -> list[str]:
    """Return the credentials of all channels, for masking.

    An agent may use the same bot, and its traces may repeat the token.
    """
    secrets = []
    for channel in session.scalars(select(Channel)):
        with suppress(InvalidInput):
            secrets += secrets_of(NOTIFIERS[channel.kind], target_of(channel))
    return secrets


def unreadable_channels(session: Session) -> list[str]:
    """Name the channels whose target cannot be decrypted with the present key."""
    names = []
    for channel in session.scalars(select(Channel).where(Channel.encrypted_target.is_not(None))):
        try:
            target_of(channel)
        except InvalidInput:
            names.append(f"the channel {channel.name}")
    return sorted(names)


def _channel_with_target(session: Session, kind: str, target: Target) -> Channel | None:
    """Return the channel that has this target. A second would deliver every alert twice."""
    for channel in session.scalars(select(Channel).where(Channel.kind == kind)):
        with suppress(InvalidInput):
            if target_of(channel) == target:
                return channel
    return None


def _encrypted(target: Target) -> str:
    return encrypt(json.dumps(target))


def target_of(channel: Channel) -> Target:
    """Return a channel's decrypted target. Raises InvalidInput if it has none that can be read."""
    if channel.encrypted_target is None:
        raise InvalidInput(channel.error)
    target: Target = json.loads(decrypt(channel.encrypted_target))
    return target


def _free_name(session: Session, kind: str) -> str:
    taken = set(session.scalars(select(Channel.name)))
    names = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _test_message() -> Notification:
    text = "This channel works. Alerts will arrive here."
    return Notification(
        uuid4(), "test", "A test from Ratchet", text, public_link("/alerts"), clock.now()
    )


def sync_environment_channels(session: Session) -> None:
    """Store the channels that variables declare, so that they show and back off like others.

    A channel whose variables are gone stops, and keeps its outbox in case they return.
    """
    for notifier in NOTIFIERS.values():
        # A space keeps it apart from the names that people may give.
        name = f"{notifier.kind} (environment)"
        target = tidied({one.name: os.environ.get(one.variable, "") for one in notifier.fields})
        named = select(Channel).where(Channel.name == name).with_for_update(key_share=True)
        if existing := _channel_with_target(session, notifier.kind, target):
            if not existing.from_environment and (outdated := session.scalar(named)):
                session.delete(outdated)
            continue
        is_declared = any(one.required and one.name in target for one in notifier.fields)
        if is_declared:
            row = {"name": name, "kind": notifier.kind, "destination": "", "from_environment": True}
            session.execute(insert(Channel).values(row).on_conflict_do_nothing())
        if channel := session.scalar(named):
            _set_target(channel, notifier, target)


def _set_target(channel: Channel, notifier: Notifier, target: Target) -> None:
    if found := problems(notifier, target):
        variables = {field.name: field.variable for field in notifier.fields}
        channel.encrypted_target = None
        channel.stop(
            " ".join(
                f"{variables[name]}: {problem}"
                if name in target
                else f"{variables[name]} is unset."
                for name, problem in found.items()
            )
        )
        log.warning("The channel %s is stopped. %s", channel.name, channel.error)
        return
    channel.encrypted_target, channel.destination = _encrypted(target), notifier.destination(target)
    channel.restart()
