"""Signatures for text search, and quicker compression of spans"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0028"
down_revision = "ratchet_0027"

_HAS_LZ4 = "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"


def upgrade() -> None:
    # None of this rewrites a table. Stored traces get their signatures as they are read again.
    op.add_column("traces", sa.Column("signature", sa.LargeBinary()))
    op.execute("ALTER TABLE traces ALTER signature SET STORAGE EXTERNAL")
    # A Postgres of the user's own may be built without it.
    if op.get_bind().scalar(sa.text(_HAS_LZ4)):
        for column in ("error", "input", "output", "details"):
            op.execute(f"ALTER TABLE spans ALTER {column} SET COMPRESSION lz4")
