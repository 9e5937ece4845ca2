"""Task lifecycle, schedules, scoped keys and audit"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0002"
down_revision = "ratchet_0001"


def upgrade() -> None:
    op.create_table(
        "pulses",
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("role", "host", "pid", name=op.f("pk_pulses")),
    )
    op.create_table(
        "remembered_requests",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("encrypted_outcome", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_remembered_requests")),
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("input", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("every_seconds", sa.Double(), nullable=False),
        sa.Column("auto_resume", sa.Boolean(), nullable=False),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_task_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["last_task_id"], ["tasks.id"], name=op.f("fk_schedules_last_task_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedules")),
        sa.UniqueConstraint("name", name=op.f("uq_schedules_name")),
        sa.UniqueConstraint("position", name=op.f("uq_schedules_position")),
    )
    op.create_index(op.f("ix_schedules_next_run_at"), "schedules", ["next_run_at"], unique=False)
    op.create_table(
        "task_events",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("state", sa.String(length=32), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_task_events_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_task_events")),
        sa.UniqueConstraint("position", name=op.f("uq_task_events_position")),
    )
    op.create_index(op.f("ix_task_events_task_id"), "task_events", ["task_id"], unique=False)
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Uuid(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subjects", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name=op.f("fk_audit_entries_key_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
        sa.UniqueConstraint("position", name=op.f("uq_audit_entries_position")),
    )
    op.add_column("keys", sa.Column("project_id", sa.Uuid(), nullable=True))
    op.add_column("keys", sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True))
    op.create_foreign_key(op.f("fk_keys_project_id"), "keys", "projects", ["project_id"], ["id"])
    op.add_column(
        "tasks", sa.Column("auto_resume", sa.Boolean(), server_default="false", nullable=False)
    )
    op.add_column(
        "tasks", sa.Column("recorded_at_death", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "tasks", sa.Column("deaths_in_place", sa.Integer(), server_default="0", nullable=False)
    )
    op.execute(
        "INSERT INTO schedules"
        " (id, created_at, name, kind, input, every_seconds, auto_resume, next_run_at)"
        " VALUES (gen_random_uuid(), now(), 'housekeeping', 'housekeeping', '{}', 86400, true,"
        " now() + interval '1 day')"
    )
