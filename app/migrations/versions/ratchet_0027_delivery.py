"""An improvement's commit and pull request, and whether a deployment holds its patch"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0027"
down_revision = "ratchet_0026"


def upgrade() -> None:
    op.add_column("improvements", sa.Column("commit", sa.JSON()))
    op.add_column("improvements", sa.Column("pull_request_url", sa.Text()))
    op.add_column("deployments", sa.Column("holds_patch", sa.Boolean()))
