"""Issues and reviews"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0006"
down_revision = "ratchet_0005"


def upgrade() -> None:
    _create(
        "issues",
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("agent_id", sa.Uuid(), sa.ForeignKey("agents.id")),
        *_required(sa.Text(), "kind", "signature", "title"),
        *_required(sa.String(32), "severity", "state"),
        sa.Column("threshold", sa.Double()),
        sa.Column("diagnosis", sa.JSON()),
        sa.Column("triaged_by", sa.Text()),
        sa.Column("triaged_at", sa.DateTime(timezone=True)),
        sa.Column("triage_note", sa.Text()),
        sa.Column("review_rule", sa.JSON()),
        unique=("project_id", "agent_id", "kind", "signature"),
    )
    _create(
        "issue_occurrences",
        sa.Column("issue_id", sa.Uuid(), sa.ForeignKey("issues.id"), nullable=False),
        *_required(sa.Text(), "trace_id", "digest", "detail"),
        *_required(sa.DateTime(timezone=True), "occurred_at"),
        *_required(sa.JSON(), "span_ids"),
        *_required(sa.Boolean(), "withdrawn"),
        sa.Column("environment", sa.Text()),
        sa.Column("release", sa.Text()),
        unique=("issue_id", "trace_id"),
    )
    op.create_index("ix_issue_occurrences_trace_id", "issue_occurrences", ["trace_id"])
    reviewed = sa.ForeignKey("traces.key", ondelete="CASCADE")
    _create(
        "issue_reviews",
        sa.Column("issue_id", sa.Uuid(), sa.ForeignKey("issues.id"), nullable=False),
        sa.Column("trace_key", sa.BigInteger(), reviewed, nullable=False),
        *_required(sa.Text(), "digest", "author"),
        *_required(sa.Boolean(), "recurs"),
        *_required(sa.String(32), "reviewer"),
        sa.Column("note", sa.Text()),
        unique=("issue_id", "trace_key", "reviewer"),
    )
    op.create_index("ix_issue_reviews_trace_key", "issue_reviews", ["trace_key"])


def _create(table: str, *columns: sa.Column[Any], unique: tuple[str, ...]) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Uuid()),
        sa.Column("position", sa.BigInteger(), sa.Identity(), nullable=False),
        *_required(sa.DateTime(timezone=True), "created_at"),
        *columns,
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sa.UniqueConstraint("position", name=f"uq_{table}_position"),
        sa.UniqueConstraint(*unique, name=f"uq_{table}_{'_'.join(unique)}"),
    )


def _required(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]
