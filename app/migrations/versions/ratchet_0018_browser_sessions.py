"""Browser sessions"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import reference, required

revision = "ratchet_0018"
down_revision = "ratchet_0017"


def upgrade() -> None:
    op.create_table(
        "browser_sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        reference("key_id", "keys"),
        *required(sa.DateTime(timezone=True), "expires_at"),
    )
