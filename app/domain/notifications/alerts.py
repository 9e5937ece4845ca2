"""Raising and acknowledging alerts."""

from uuid import UUID

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.text import one_line, shorten, storable
from app.domain.notifications.models import Alert

_LONGEST_TITLE = 200
_LONGEST_TEXT = 20_000


def raise_alert(
    session: Session,
    *,
    key: str,
    kind: str,
    title: str,
    text: str,
    project_id: UUID | None = None,
    agent_id: UUID | None = None,
    path: str | None = None,
) -> Alert | None:
    """Store an alert, or return None if its key was raised before.

    Nothing is sent unless the caller commits.
    """
    new = insert(Alert).values(
        key=storable(key),
        kind=kind,
        title=shorten(one_line(storable(title)), _LONGEST_TITLE),
        text=shorten(storable(text), _LONGEST_TEXT),
        project_id=project_id,
        agent_id=agent_id,
        path=path,
    )
    return session.scalar(new.on_conflict_do_nothing(index_elements=["key"]).returning(Alert))


def acknowledge_alert(session: Session, alert_id: UUID, actor: str) -> Alert:
    """Record that a person has seen an alert. The first to do so stays on record."""
    alert = Alert.get(session, alert_id, lock=True)
    if alert.acknowledged_at is None:
        alert.acknowledged_at, alert.acknowledged_by = clock.now(), actor
    return alert
