"""Approvals"""

from uuid import UUID

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import create_record_table, optional, required

revision = "ratchet_0014"
down_revision = "ratchet_0013"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_registry()


def _add_registry() -> None:
    agent = sa.ForeignKey("agents.id", ondelete="CASCADE")
    op.create_table(
        "agent_slugs",
        sa.Column("agent_id", sa.Uuid(), agent, primary_key=True),
        sa.Column("slug", sa.Text(), nullable=False, unique=True),
        sa.Column("stem", sa.Text(), nullable=False, index=True),
        sa.Column("joined_at", _TIME, index=True),
    )
    create_record_table(
        "prompt_versions",
        _member(),
        *required(sa.Integer(), "version"),
        *required(sa.Text(), "text", "revision", "author"),
        *required(sa.String(32), "state"),
        *optional(sa.Integer(), "replaced_version"),
        *optional(_TIME, "activated_at"),
        *optional(sa.Text(), "activated_by"),
        sa.UniqueConstraint("agent_id", "version"),
    )
    _one_for_each_agent("one_active_prompt", "prompt_versions", "state = 'active'")


def _member() -> sa.Column[UUID]:
    return sa.Column("agent_id", sa.Uuid(), sa.ForeignKey("agent_slugs.agent_id"), nullable=False)


def _one_for_each_agent(name: str, table: str, where: str) -> None:
    op.create_index(name, table, ["agent_id"], unique=True, postgresql_where=where)
