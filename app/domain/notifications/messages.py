"""What a channel is given to send."""

from uuid import uuid4

from app.core import clock
from app.domain.notifications.links import public_link
from app.domain.notifications.models import Alert
from app.integrations.notifiers import Notification


def message_of(alert: Alert) -> Notification:
    return Notification(
        alert.id,
        alert.kind,
        alert.title,
        alert.text,
        alert.link,
        alert.created_at,
        alert.project_id,
        alert.agent_id,
    )


def trial_message() -> Notification:
    text = "This channel works. Alerts will arrive here."
    return Notification(
        uuid4(), "test", "A test from Ratchet", text, public_link("/alerts"), clock.now()
    )
