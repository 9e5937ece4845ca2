"""The chosen model, and indexes for the web admin"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import optional, reference

revision = "ratchet_0015"
down_revision = "ratchet_0014"


def upgrade() -> None:
    op.create_table(
        "preferences",
        sa.Column("name", sa.Text(), primary_key=True),
        *optional(sa.JSON(), "brain"),
        *optional(sa.Text(), "brain_set_by"),
        *optional(sa.DateTime(timezone=True), "brain_set_at", "setup_dismissed_at"),
        reference("brain_test_id", "tasks", nullable=True),
    )
    op.create_index(None, "tasks", ["kind", "position"])
