"""Connections and acquisitions"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0005"
down_revision = "ratchet_0004"


def upgrade() -> None:
    _create_records(
        "connections",
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "provider", "url")),
        sa.Column("source_project", sa.Text()),
        sa.Column("workspace", sa.Text()),
        sa.Column("encrypted_credentials", sa.Text()),
        sa.Column("overlap_minutes", sa.Integer(), nullable=False),
        sa.UniqueConstraint("project_id", "name"),
    )
    counts = ("traces", "missed_traces", "new_spans", "known_spans", "rejected_spans", "scores")
    connection = sa.ForeignKey("connections.id", ondelete="CASCADE")
    _create_records(
        "acquisitions",
        sa.Column("connection_id", sa.Uuid(), connection, nullable=False, index=True),
        sa.Column("task_id", sa.Uuid(), sa.ForeignKey("tasks.id"), nullable=False),
        sa.Column("continues_id", sa.Uuid()),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("max_traces", sa.Integer(), nullable=False),
        sa.Column("bookmark", sa.JSON()),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("stop", sa.String(32)),
        sa.Column("stop_message", sa.Text()),
        sa.Column("retry_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
    )


def _create_records(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("position", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *columns,
    )
