"""Marks the install's key, so that it can have a person's name, and renames it in old records"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0031"
down_revision = "ratchet_0030"

_NAMES = (
    "keys.name",
    "alerts.acknowledged_by",
    "audit_entries.actor",
    "cases.accepted_by",
    "deployments.recorded_by",
    "improvements.selected_by",
    "issue_reviews.author",
    "issues.triaged_by",
    "lessons.retired_by",
    "measurements.accepted_by",
    "preferences.brain_set_by",
    "prompt_versions.activated_by",
    "prompt_versions.author",
    "proposals.approval_tried_by",
    "proposals.decided_by",
    "regression_checks.retired_by",
    "reviewed_pairs.reviewer",
    "rollout_reviews.reviewer",
    "rubrics.author",
)
# Columns whose text holds the name, each with the pattern of its place and what replaces that.
_TEXTS = (
    ("task_events.message", "^LOOP_KEY (?=paused|resumed|answered|cancelled|discarded)", "Admin "),
    ("lessons.uncertainty", "^The judgement of LOOP_KEY", "The judgement of Admin"),
    ("lesson_versions.uncertainty", "^The judgement of LOOP_KEY", "The judgement of Admin"),
    ("scores.source_id", "^web:LOOP_KEY$", "web:Admin"),
)


def upgrade() -> None:
    op.add_column(
        "keys", sa.Column("is_install_key", sa.Boolean(), nullable=False, server_default="false")
    )
    op.execute("UPDATE keys SET is_install_key = true WHERE name = 'LOOP_KEY'")
    for place, old, new in (*((name, "^LOOP_KEY$", "Admin") for name in _NAMES), *_TEXTS):
        table, column = place.split(".")
        renamed = (
            f"UPDATE {table} SET {column} = regexp_replace({column}, :old, :new) "
            f"WHERE {column} ~ :old"
        )
        op.execute(sa.text(renamed).bindparams(old=old, new=new))
    op.execute(
        """UPDATE issues SET review_rule = replace(review_rule::text, '"LOOP_KEY"', '"Admin"')::json
        WHERE review_rule ->> 'accepted_by' = 'LOOP_KEY'"""
    )
    op.execute(
        """UPDATE prompt_versions
        SET activations = replace(activations::text, '"LOOP_KEY"', '"Admin"')::json"""
    )
