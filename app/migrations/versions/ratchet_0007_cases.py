"""Cases from traces and the brain, drafted evaluators, repairs and selection"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import optional

revision = "ratchet_0007"
down_revision = "ratchet_0006"


def upgrade() -> None:
    columns: dict[str, list[sa.Column[Any]]] = {
        "datasets": [
            sa.Column("digest", sa.Text()),
            sa.Column("is_labelled", sa.Boolean(), nullable=False, server_default="true"),
            sa.Column("model_labelled", sa.Integer(), nullable=False, server_default="0"),
        ],
        "cases": [
            sa.Column("source", sa.String(32), nullable=False, server_default="file"),
            sa.Column("model_labelled", sa.Boolean(), nullable=False, server_default="false"),
            *optional(sa.Text(), "group", "trace_id", "accepted_by"),
            sa.Column("production_answer", sa.JSON()),
        ],
        "evaluators": [
            sa.Column("memory_digest", sa.Text()),
            sa.Column("draft", sa.JSON()),
            sa.Column("used_at", sa.DateTime(timezone=True)),
        ],
        "improvements": [
            sa.Column("repair", sa.JSON()),
            sa.Column("selected_at", sa.DateTime(timezone=True)),
            *optional(sa.Text(), "selected_by", "branch"),
        ],
    }
    for table, added in columns.items():
        for column in added:
            op.add_column(table, column)
    op.execute("UPDATE datasets SET digest = blob")
    op.alter_column("datasets", "digest", nullable=False)
    op.drop_constraint("uq_datasets_project_id_blob", "datasets")
    op.create_unique_constraint(None, "datasets", ["project_id", "digest"])
    op.alter_column("attempts", "evaluator_id", nullable=True)
    op.alter_column("improvements", "holdout", nullable=True)
