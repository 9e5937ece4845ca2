"""A dataset's columns, and a case's accepted answers, assertions, turns and tool calls"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import optional

revision = "ratchet_0017"
down_revision = "ratchet_0016"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("columns", sa.JSON()))
    details = ("also_accepted", "assertions", "turns", "expected_tools", "tool_results")
    for column in [*optional(sa.JSON(), *details), *optional(sa.Text(), "user")]:
        op.add_column("cases", column)
