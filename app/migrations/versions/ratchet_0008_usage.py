"""Tokens, and spend by kind of call"""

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
    ]
    for column in columns:
        op.add_column("tasks", column)
