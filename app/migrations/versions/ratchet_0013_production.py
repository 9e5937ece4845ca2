"""Deployments, monitors, their observations, and the times at which the service ran"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0013"
down_revision = "ratchet_0012"

_TIME = sa.DateTime(timezone=True)
_CHOICE = sa.String(32)


def upgrade() -> None:
    _evidence()
    _deployments()
    _monitors()
    _series()


def _evidence() -> None:
    op.add_column("acquisitions", sa.Column("reached", _TIME))
    create_record_table("uptimes", *required(_TIME, "until", "seen_at"))
    create_record_table(
        "period_citations",
        reference("project_id", "projects", index=True),
        sa.Column("record_id", sa.Uuid(), nullable=False, index=True),
        *required(sa.JSON(), "selector"),
        *required(sa.Text(), "record_kind", "environment"),
        *required(_TIME, "since"),
        *optional(_TIME, "until"),
    )


def _deployments() -> None:
    create_record_table(
        "deployments",
        reference("agent_id", "agents", index=True),
        reference("improvement_id", "improvements", nullable=True, index=True),
        *required(_CHOICE, "kind", "origin"),
        *required(sa.Text(), "release", "environment", "revision"),
        *optional(_TIME, "deployed_at", "first_seen_at", "withdrawn_at"),
        *optional(sa.Text(), "recorded_by", "tested_revision"),
        *optional(sa.Boolean(), "is_tested_revision", "same_tree"),
    )
    op.create_table(
        "trace_cursors",
        sa.Column("name", sa.Text(), primary_key=True),
        *required(sa.BigInteger(), "trace_key"),
    )


def _monitors() -> None:
    create_record_table(
        "monitors",
        reference("agent_id", "agents", index=True),
        reference("connection_id", "connections", nullable=True),
        reference("diagnosis_task_id", "tasks", nullable=True),
        *required(sa.Text(), "environment"),
        *required(sa.Boolean(), "enabled", "auto_resume", "diagnose"),
        *required(sa.Double(), "interval_minutes", "catch_up_days"),
        *required(sa.Integer(), "max_traces", "failures"),
        sa.Column("next_check_at", _TIME, index=True),
        *optional(_TIME, "last_check_at", "covered_until", "diagnosed_at"),
        *optional(sa.JSON(), "brain"),
        *optional(_CHOICE, "attention"),
        *optional(sa.Text(), "problem"),
        *optional(sa.Double(), "backlog_seconds"),
        *optional(sa.Integer(), "needed_max_traces"),
    )
    create_record_table(
        "monitor_checks",
        reference("monitor_id", "monitors"),
        reference("task_id", "tasks", unique=True),
        *required(sa.Boolean(), "scheduled", "pulls", "alerted", "settled"),
        sa.Index(None, "monitor_id", postgresql_where=sa.text("NOT settled")),
    )
    create_record_table(
        "measurements",
        reference("monitor_id", "monitors"),
        *required(sa.Text(), "name"),
        *required(sa.Integer(), "version"),
        *required(sa.JSON(), "fields"),
        *optional(_TIME, "accepted_at", "retired_at"),
        *optional(sa.Text(), "accepted_by"),
        sa.UniqueConstraint("monitor_id", "name", "version"),
    )


def _series() -> None:
    create_record_table(
        "comparison_series",
        reference("monitor_id", "monitors", index=True),
        reference("measurement_id", "measurements"),
        reference("deployment_id", "deployments", nullable=True, index=True),
        *required(sa.JSON(), "selector", "window", "anchor"),
        *required(sa.Text(), "environment"),
        *required(_TIME, "reviewed_at"),
        *optional(_TIME, "deployed_at", "sound_until", "closed_at"),
        *optional(sa.Text(), "closed_because"),
        sa.Index(
            None, "measurement_id", unique=True, postgresql_where=sa.text("closed_at IS NULL")
        ),
    )
    create_record_table(
        "observations",
        reference("monitor_id", "monitors", index=True),
        reference("task_id", "tasks"),
        *required(_TIME, "since", "until"),
        *required(sa.JSON(), "summary", "coverage", "acquisition_ids"),
    )
    create_record_table(
        "comparisons",
        reference("observation_id", "observations", index=True),
        reference("series_id", "comparison_series"),
        *required(sa.Integer(), "window_number"),
        *required(_TIME, "since", "until"),
        *required(sa.Boolean(), "closes_window"),
        *required(_CHOICE, "verdict"),
        *required(sa.JSON(), "judgement"),
        sa.Column("change_key", sa.Text(), unique=True),
        sa.Index(None, "series_id", "since"),
    )
