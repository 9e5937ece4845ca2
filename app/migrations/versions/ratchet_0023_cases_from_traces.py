"""How cases were drawn from traces, the issue of an improvement, and quoting customers"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0023"
down_revision = "ratchet_0022"


def upgrade() -> None:
    op.add_column(
        "agents",
        sa.Column("may_quote_customers", sa.Boolean(), nullable=False, server_default="false"),
    )
    op.add_column("datasets", sa.Column("draw", sa.JSON(none_as_null=True)))
    op.add_column("cases", sa.Column("part", sa.String(32)))
    op.add_column("cases", sa.Column("recorded_requests", sa.JSON(none_as_null=True)))
    op.add_column("improvements", sa.Column("issue_id", sa.Uuid(), sa.ForeignKey("issues.id")))
    op.execute(
        "UPDATE improvements SET issue_id = issues.id FROM issues "
        "WHERE issues.id::text = improvements.repair ->> 'issue_id'"
    )
