"""What all goals measure, and what a later search remembers"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import optional, reference

revision = "ratchet_0010"
down_revision = "ratchet_0009"


def upgrade() -> None:
    for column in [
        *optional(sa.JSON(), "validation", "replay"),
        *optional(sa.Text(), "setting"),
        reference("earlier_attempt_id", "attempts", nullable=True),
    ]:
        op.add_column("attempts", column)
    op.create_index("ix_attempts_setting", "attempts", ["setting"])
    op.add_column("improvements", sa.Column("trade_off", sa.JSON()))
