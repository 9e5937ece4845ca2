"""Clearing the list of unread alerts."""

from uuid import UUID

from sqlalchemy import update

from app.core import clock
from app.domain.notifications import Alert
from app.operations.operation import Context, operation
from schemas.notifications import AlertSchema


@operation("POST /api/alerts/{alert_id}/acknowledge-earlier", reply=AlertSchema)
def acknowledge_alerts_up_to(context: Context, alert_id: UUID) -> Alert:
    """Acknowledge an alert and all before it. Those that came since stay unread."""
    newest = Alert.get(context.session, alert_id)
    unread = update(Alert).where(Alert.acknowledged_at.is_(None), Alert.position <= newest.position)
    seen = unread.values(acknowledged_at=clock.now(), acknowledged_by=context.caller.name)
    context.session.execute(seen)
    return newest
