"""Which unread alerts are still news."""

from sqlalchemy import ColumnElement, Text, and_, cast, exists, func, or_, select
from sqlalchemy.orm import Session

from app.domain.approvals import Escalation
from app.domain.notifications import Alert
from app.domain.production import ProductionVerdict, WindowComparison, current_changes
from app.domain.traces import EvidenceBudget

# Their cause is listed as a need of its own for as long as it lasts.
_SHOWN_BY_CAUSE = (
    *("proposal", "attention", "backlog", "interrupted", "silence"),
    *("channel_stopped", "channel_failing"),
)


def is_news(session: Session) -> ColumnElement[bool]:
    """For a query on Alert. It leaves out those whose cause is over, or is listed by itself."""
    gains = [
        it.change_key
        for group in current_changes(session, ProductionVerdict.IMPROVED)
        for it in group
    ]
    is_change = exists().where(WindowComparison.change_key == Alert.key)
    is_cleared = exists().where(
        Alert.key == func.concat("escalation:", cast(Escalation.id, Text)),
        Escalation.cleared_at.is_not(None),
    )
    is_full = exists().where(
        EvidenceBudget.project_id == Alert.project_id,
        EvidenceBudget.used_bytes >= EvidenceBudget.budget_bytes,
    )
    refusals = select(func.max(Alert.position)).filter_by(kind="evidence_budget")
    is_latest = Alert.position.in_(refusals.group_by(Alert.project_id).correlate(None))
    return and_(
        Alert.acknowledged_at.is_(None),
        Alert.kind.not_in(_SHOWN_BY_CAUSE),
        or_(~is_change, Alert.key.in_(gains)),
        or_(Alert.kind != "escalation", ~is_cleared),
        or_(Alert.kind != "evidence_budget", and_(is_full, is_latest)),
    )
