"""Regression checks"""

import sqlalchemy as sa

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0011"
down_revision = "ratchet_0010"


def upgrade() -> None:
    create_record_table(
        "regression_checks",
        reference("agent_id", "agents", index=True),
        reference("task_id", "tasks", unique=True),
        reference("issue_id", "issues", nullable=True),
        reference("improvement_id", "improvements", nullable=True),
        *required(sa.Text(), "title", "command", "base_revision", "failure"),
        *required(sa.JSON(), "trace_ids", "files"),
        *required(sa.Integer(), "runs"),
        *optional(sa.DateTime(timezone=True), "retired_at"),
        *optional(sa.Text(), "retired_by", "retirement_note"),
    )
