"""Batches of calls on other workers"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import optional, reference, required

revision = "ratchet_0026"
down_revision = "ratchet_0025"


def upgrade() -> None:
    for column in optional(sa.Text(), "version", "secret_key_digest"):
        op.add_column("pulses", column)
    op.create_table(
        "task_batches",
        sa.Column("id", sa.Uuid(), primary_key=True),
        reference("task_id", "tasks", index=True),
        *required(sa.Integer(), "token"),
        *optional(sa.Text(), "encrypted_workspace", "problem"),
        *optional(sa.DateTime(timezone=True), "lease_expires_at"),
        *required(sa.Boolean(), "has_ended"),
        *optional(sa.Integer(), "room"),
        *required(sa.Double(), "allowance_usd"),
        *required(sa.JSON(), "spent", "counted"),
    )
    batch = sa.ForeignKey("task_batches.id", ondelete="CASCADE")
    op.create_table(
        "task_batch_calls",
        sa.Column("batch_id", sa.Uuid(), batch, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        *required(sa.JSON(), "request"),
        *required(sa.Boolean(), "is_over"),
    )
