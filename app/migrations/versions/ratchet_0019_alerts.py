"""Deliveries that are sent again, and monitors that are silent or removed"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0019"
down_revision = "ratchet_0018"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("resent_at", sa.DateTime(timezone=True)))
    for name in ("silent_since", "removed_at"):
        op.add_column("monitors", sa.Column(name, sa.DateTime(timezone=True)))
