"""Notifications"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0012"
down_revision = "ratchet_0011"


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    create_record_table(
        "alerts",
        *required(sa.Text(), "key", "kind", "title", "text"),
        sa.Column("project_id", sa.Uuid(), index=True),
        sa.Column("agent_id", sa.Uuid(), index=True),
        *optional(sa.Text(), "path", "acknowledged_by"),
        *required(sa.Boolean(), "is_routed"),
        *optional(moment, "acknowledged_at"),
        sa.UniqueConstraint("key"),
    )
    op.create_index(
        "ix_alerts_unrouted", "alerts", ["position"], postgresql_where=sa.text("NOT is_routed")
    )
    create_record_table(
        "notification_channels",
        *required(sa.Text(), "name", "kind", "destination"),
        *optional(sa.Text(), "encrypted_target", "error"),
        *required(sa.Boolean(), "from_environment", "is_stopped"),
        *required(sa.Integer(), "tries"),
        *optional(moment, "retry_at", "last_delivered_at"),
        reference("task_id", "tasks", nullable=True),
        sa.UniqueConstraint("name"),
    )
    channel = sa.ForeignKey("notification_channels.id", ondelete="CASCADE")
    create_record_table(
        "deliveries",
        reference("alert_id", "alerts"),
        sa.Column("channel_id", sa.Uuid(), channel, nullable=False),
        *required(sa.String(32), "state"),
        *required(sa.Integer(), "attempts"),
        *optional(sa.Text(), "error"),
        *optional(moment, "delivered_at"),
        sa.UniqueConstraint("alert_id", "channel_id"),
    )
    op.create_index(None, "deliveries", ["channel_id", "state", "position"])
