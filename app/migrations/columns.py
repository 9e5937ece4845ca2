"""Shorthand for revisions. Released revisions call it, so what it builds must never change."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def create_record_table(name: str, *items: Any) -> None:
    """Create a table with the columns that every Record has, and these."""
    op.create_table(
        name,
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("position", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *items,
    )


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    """Return columns of one type that cannot be null."""
    return [sa.Column(name, kind, nullable=False) for name in names]


def optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    """Return columns of one type that can be null."""
    return [sa.Column(name, kind) for name in names]


def reference(name: str, table: str, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    """Return a column with a foreign key to a table's id."""
    return sa.Column(name, sa.Uuid(), sa.ForeignKey(f"{table}.id"), nullable=nullable, **options)
