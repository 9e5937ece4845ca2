"""Lessons, and agents' own memory"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0009"
down_revision = "ratchet_0008"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    create_record_table(
        "lessons",
        *_wording(),
        reference("project_id", "projects"),
        reference("agent_id", "agents", nullable=True, index=True),
        *required(sa.Text(), "key"),
        *required(_TIME, "updated_at"),
        *optional(_TIME, "retired_at"),
        *optional(sa.Text(), "retired_by", "retired_reason"),
        _words("title"),
        sa.UniqueConstraint("project_id", "key"),
    )
    op.create_index("ix_lessons_words", "lessons", ["words"], postgresql_using="gin")
    create_record_table(
        "lesson_versions",
        *_wording(),
        reference("lesson_id", "lessons"),
        sa.UniqueConstraint("lesson_id", "version"),
    )
    create_record_table(
        "lesson_uses",
        reference("task_id", "tasks"),
        *required(sa.Text(), "label"),
        *required(sa.String(32), "stance"),
        *optional(sa.Text(), "reason", "title"),
        reference("lesson_id", "lessons", nullable=True, index=True),
        *optional(sa.Integer(), "version"),
        sa.UniqueConstraint("task_id", "label", "stance"),
    )
    create_record_table(
        "pending_lessons",
        *required(sa.Uuid(), "project_id"),
        *required(sa.Text(), "key"),
        *required(sa.JSON(), "draft"),
        *required(sa.Integer(), "failures"),
        sa.Column("due_at", _TIME, nullable=False, index=True),
    )
    op.create_table("memory_entries", reference("agent_id", "agents", primary_key=True), *_entry())
    op.create_table("frozen_entries", sa.Column("digest", sa.Text(), primary_key=True), *_entry())


def _wording() -> list[sa.Column[Any]]:
    return [
        *required(sa.Integer(), "version"),
        *required(sa.String(32), "kind"),
        *required(sa.Text(), "title", "text", "uncertainty"),
        *required(sa.JSON(), "evidence"),
    ]


def _entry() -> list[sa.Column[Any]]:
    return [
        sa.Column("key", sa.Text(), primary_key=True),
        *required(sa.Text(), "text"),
        *required(_TIME, "updated_at"),
        _words("key"),
    ]


def _words(heading: str) -> sa.Column[Any]:
    computed = sa.Computed(f"to_tsvector('english', {heading} || ' ' || text)", persisted=True)
    return sa.Column("words", TSVECTOR(), computed, nullable=False)
