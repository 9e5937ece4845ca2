"""The paths from which a dataset's file was read"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0020"
down_revision = "ratchet_0019"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("paths", sa.JSON(), nullable=False, server_default="[]"))
