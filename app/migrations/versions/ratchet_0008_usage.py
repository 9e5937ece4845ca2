"""A task's tokens, its spend by kind of call, and its agent"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0008"
down_revision = "ratchet_0007"


def upgrade() -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("judge_calls", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("tokens", sa.BigInteger()),
        sa.Column("spend", sa.JSON()),
        sa.Column("reserved_usd", sa.Float(), nullable=False, server_default="0"),
        sa.Column("agent_id", sa.Text(), sa.Computed("input ->> 'agent_id'", persisted=True)),
    ]
    for column in columns:
        op.add_column("tasks", column)
    op.create_index("ix_tasks_agent_id_position", "tasks", ["agent_id", "position"])
