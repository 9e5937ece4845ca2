"""Logs that wait for their spans, the traces to read again, and the size of an issue"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0024"
down_revision = "ratchet_0023"


def upgrade() -> None:
    op.create_table(
        "waiting_logs",
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("trace_id", sa.Text(), primary_key=True),
        sa.Column("span_id", sa.Text(), primary_key=True),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "trace_rereadings",
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("through_key", sa.BigInteger(), nullable=False),
    )
    op.execute(
        "INSERT INTO trace_rereadings SELECT project_id, max(key) FROM traces GROUP BY project_id"
    )
    op.add_column("issues", sa.Column("size", sa.JSON()))
