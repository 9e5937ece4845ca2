"""Versions of datasets. Each stored dataset becomes version 1 of its own"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0033"
down_revision = "ratchet_0032"

# Each column's type, and its value for the datasets so far.
_OF_DATASETS: dict[str, tuple[Any, str]] = {
    "first_id": (sa.Uuid, "id"),
    "version": (sa.Integer, "1"),
    "is_newest": (sa.Boolean, "true"),
    "summary": (
        sa.Text,
        "'Stored ' || case_count || ' case' || repeat('s', sign(case_count - 1)::int) || '.'",
    ),
    "changed": (sa.JSON, "'[]'"),
    "last_number": (sa.Integer, "case_count"),
    "corrections": (sa.JSON, "'[]'"),
    "file_names": (sa.JSON, "CASE WHEN blob = digest THEN '[]' ELSE json_build_array(name) END"),
    "labelled_count": (sa.Integer, "CASE WHEN is_labelled THEN case_count ELSE 0 END"),
}


def upgrade() -> None:
    op.drop_constraint("uq_datasets_project_id_digest", "datasets")
    op.add_column("datasets", sa.Column("selection", sa.String(32)))
    op.add_column("datasets", sa.Column("author", sa.Text()))
    op.add_column("datasets", sa.Column("replaced_digest", sa.Text()))
    for name, (kind, value) in _OF_DATASETS.items():
        op.add_column("datasets", sa.Column(name, kind()))
        op.execute(sa.table("datasets", sa.column(name)).update().values({name: sa.text(value)}))
        op.alter_column("datasets", name, nullable=False)
    op.create_index("ix_datasets_first_id_version", "datasets", ["first_id", "version"])
    op.create_index(
        "uq_datasets_newest",
        "datasets",
        ["first_id"],
        unique=True,
        postgresql_where=sa.text("is_newest"),
    )
    op.add_column("cases", sa.Column("number", sa.Integer()))
    op.add_column("cases", sa.Column("edited_by", sa.Text()))
    op.add_column("cases", sa.Column("former_fingerprints", sa.JSON(none_as_null=True)))
    op.execute(
        "UPDATE cases SET number = counted.number FROM ("
        "SELECT id, row_number() OVER (PARTITION BY dataset_id ORDER BY position) AS number "
        "FROM cases) AS counted WHERE counted.id = cases.id"
    )
    op.alter_column("cases", "number", nullable=False)
    op.create_index("ix_cases_dataset_id_number", "cases", ["dataset_id", "number"])
