"""An improvement's failed reverification, and whether a blind review must confirm its gain"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import reference

revision = "ratchet_0029"
down_revision = "ratchet_0028"


def upgrade() -> None:
    op.add_column("improvements", reference("failed_again_id", "improvements", nullable=True))
    for table, name in (("improvements", "is_ruled_out"), ("blind_reviews", "must_confirm")):
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default="false"))
