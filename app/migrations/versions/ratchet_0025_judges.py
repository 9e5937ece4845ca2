"""Rubrics, blind reviews, and a judge's scores of production"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import create_record_table, optional, reference, required

revision = "ratchet_0025"
down_revision = "ratchet_0024"

_CHOICE = sa.String(32)


def upgrade() -> None:
    _rubrics()
    _blind_reviews()
    _scoring()


def _rubrics() -> None:
    create_record_table(
        "rubrics",
        reference("agent_id", "agents"),
        *required(sa.Integer(), "version"),
        *required(sa.Text(), "text"),
        *optional(sa.Text(), "judge", "author"),
        *required(_CHOICE, "origin"),
        sa.UniqueConstraint("agent_id", "version"),
    )
    create_record_table(
        "rollout_reviews",
        reference("rollout_id", "rollouts", unique=True),
        *required(sa.Boolean(), "is_good"),
        *optional(sa.Text(), "note"),
        *required(sa.Text(), "reviewer"),
    )


def _blind_reviews() -> None:
    op.add_column("improvements", sa.Column("basis", _CHOICE))
    op.add_column("improvements", sa.Column("review", sa.JSON()))
    op.execute(
        """
        UPDATE improvements SET basis = CASE
            WHEN evaluators.config ->> 'scorer' = 'judge' THEN 'judge'
            WHEN evaluators.config ->> 'scorer' = 'none' THEN 'none'
            WHEN NOT datasets.is_labelled THEN 'rule'
            WHEN datasets.model_labelled > 0 THEN 'model_labels'
            ELSE 'labels' END
        FROM attempts, evaluators, datasets
        WHERE attempts.id = improvements.attempt_id AND evaluators.id = attempts.evaluator_id
            AND datasets.id = evaluators.dataset_id AND json_typeof(improvements.holdout) = 'object'
        """
    )
    create_record_table(
        "blind_reviews",
        reference("improvement_id", "improvements", unique=True),
        reference("rubric_id", "rubrics", nullable=True),
        *required(sa.Integer(), "alike", "counted"),
        *required(sa.Boolean(), "was_verified"),
        *required(sa.Text(), "first_reason"),
        *required(_CHOICE, "first_basis"),
    )
    create_record_table(
        "reviewed_pairs",
        reference("review_id", "blind_reviews"),
        reference("case_id", "cases"),
        *required(sa.Integer(), "number", "scored"),
        *required(sa.Boolean(), "candidate_is_left"),
        *optional(sa.Integer(), "preference"),
        *optional(sa.Text(), "reviewer"),
        *optional(sa.DateTime(timezone=True), "reviewed_at"),
        sa.UniqueConstraint("review_id", "number"),
    )


def _scoring() -> None:
    for name, kind, default in (
        ("scoring_usd", sa.Double(), "0"),
        ("scoring_traces", sa.Integer(), "200"),
    ):
        op.add_column("monitors", sa.Column(name, kind, nullable=False, server_default=default))
    create_record_table(
        "scoring_runs",
        reference("monitor_id", "monitors", index=True),
        reference("task_id", "tasks"),
        *required(sa.Integer(), "traces"),
    )
    of_trace = sa.ForeignKey("traces.key", ondelete="CASCADE")
    create_record_table(
        "judged_traces",
        reference("rubric_id", "rubrics"),
        sa.Column("trace_key", sa.BigInteger(), of_trace, nullable=False),
        *optional(sa.Double(), "score"),
        *required(sa.Text(), "reason"),
        sa.UniqueConstraint("trace_key", "rubric_id"),
    )
