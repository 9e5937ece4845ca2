"""Approvals"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0014"
down_revision = "ratchet_0013"

_MEMBER = "agent_slugs.agent_id"
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_registry()
    _add_cycles()
    _add_proposals()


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
        sa.Column("agent_id", sa.Uuid(), sa.ForeignKey(_MEMBER), nullable=False),
        *required(sa.Integer(), "version"),
        *required(sa.Text(), "text", "revision", "author"),
        *required(sa.String(32), "state"),
        *optional(sa.Integer(), "replaced_version"),
        *optional(_TIME, "activated_at"),
        *optional(sa.Text(), "activated_by"),
        sa.UniqueConstraint("agent_id", "version"),
    )
    _unique_where("one_active_prompt", "prompt_versions", "agent_id", "state = 'active'")


def _add_cycles() -> None:
    create_record_table(
        "cycles",
        reference("task_id", "tasks", unique=True),
        *required(sa.Boolean(), "is_scheduled", "has_the_brain"),
        *optional(_TIME, "checked_at"),
        *optional(sa.JSON(), "agents"),
        *required(sa.JSON(), "escalated", "followed_up", "problems", "notes"),
    )
    op.create_index("ix_cycles_is_scheduled_created_at", "cycles", ["is_scheduled", "created_at"])
    create_record_table(
        "cycle_health",
        reference("cycle_id", "cycles", index=True),
        *required(sa.Text(), "agent"),
        *required(sa.String(32), "status"),
        *optional(sa.Integer(), "events", "rewards"),
        *optional(sa.Double(), "avg_reward", "error_rate"),
    )
    create_record_table(
        "escalations", *required(sa.Text(), "agent"), *optional(_TIME, "cleared_at")
    )
    _unique_where("one_open_escalation", "escalations", "agent", "cleared_at IS NULL")


def _add_proposals() -> None:
    create_record_table(
        "proposals",
        sa.Column("agent_id", sa.Uuid(), sa.ForeignKey(_MEMBER), nullable=False, index=True),
        reference("cycle_id", "cycles", index=True),
        reference("test_task_id", "tasks", nullable=True),
        reference("deployment_id", "deployments", nullable=True),
        *required(sa.String(32), "state"),
        *optional(sa.String(32), "outcome"),
        *required(sa.Boolean(), "is_external"),
        *required(sa.Integer(), "base_version", "version"),
        *required(sa.Text(), "base_revision", "base_text", "revision", "text", "reason", "brain"),
        *required(sa.Double(), "avg_reward"),
        *required(sa.JSON(), "trace_ids", "warnings", "test"),
        *optional(sa.Text(), "approval_tried_by", "decided_by", "decision_reason"),
        *optional(_TIME, "decided_at"),
        *optional(sa.JSON(), "follow_up"),
    )
    _unique_where("one_open_proposal", "proposals", "agent_id", "state IN ('testing', 'pending')")


def _unique_where(name: str, table: str, column: str, where: str) -> None:
    op.create_index(name, table, [column], unique=True, postgresql_where=where)
