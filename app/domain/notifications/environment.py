"""Channels that variables declare. They become rows, so that they show and back off like others."""

import logging
import os

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.domain.notifications.channels import leading_to, sealed
from app.domain.notifications.models import Channel
from app.integrations.notifiers import NOTIFIERS, Notifier, Target, problems, tidied

log = logging.getLogger(__name__)


def adopt_variables(session: Session) -> None:
    """A channel whose variables are gone stops, and keeps its outbox in case they return."""
    for notifier in NOTIFIERS.values():
        # A space keeps it apart from the names that people may give.
        name = f"{notifier.kind} (environment)"
        target = tidied({one.name: os.environ.get(one.variable, "") for one in notifier.fields})
        named = select(Channel).where(Channel.name == name).with_for_update(key_share=True)
        if twin := leading_to(session, notifier.kind, target):
            if not twin.from_environment and (outdated := session.scalar(named)):
                session.delete(outdated)
            continue
        is_declared = any(one.required and one.name in target for one in notifier.fields)
        if is_declared:
            row = {"name": name, "kind": notifier.kind, "destination": "", "from_environment": True}
            session.execute(insert(Channel).values(row).on_conflict_do_nothing())
        if channel := session.scalar(named):
            _point(channel, notifier, target)


def _point(channel: Channel, notifier: Notifier, target: Target) -> None:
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
    channel.encrypted_target, channel.destination = sealed(target), notifier.destination(target)
    channel.restart()
