"""The tool calls of the run that a case was made from"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0021"
down_revision = "ratchet_0020"


def upgrade() -> None:
    op.add_column("cases", sa.Column("recorded_calls", sa.JSON()))
