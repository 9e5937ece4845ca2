"""A rollout's turns, reported tool calls and failed step, and a case's tags and order of tools"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0022"
down_revision = "ratchet_0021"


def upgrade() -> None:
    for name in ("turns", "reported_calls"):
        op.add_column("rollouts", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("rollouts", sa.Column("failed_step", sa.Integer()))
    op.add_column("rollouts", sa.Column("failed_tool", sa.Text()))
    op.add_column("cases", sa.Column("tags", sa.JSON()))
    op.add_column("cases", sa.Column("tools_in_order", sa.Boolean()))
