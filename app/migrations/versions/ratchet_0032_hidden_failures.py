"""Whether a trace ended on an error that its root does not show"""

import sqlalchemy as sa
from alembic import op

revision = "ratchet_0032"
down_revision = "ratchet_0031"

# Stored traces are marked here and not in the background, or a monitor would meanwhile compare new
# traces that count such failures with old ones that do not, and report a regression.
_MARK = """
UPDATE traces SET has_hidden_failure = true
WHERE status <> 'error' AND error_spans > tool_errors
AND EXISTS (
    SELECT FROM spans root
    WHERE root.trace_key = traces.key AND root.span_id = traces.root_span_id
    AND btrim(coalesce(root.output, ''), E' \\t\\r\\n') IN ('', 'null', '""')
)
AND EXISTS (
    WITH RECURSIVE own AS (SELECT * FROM spans WHERE trace_key = traces.key),
    below AS (
        SELECT span_id, is_scorer FROM own WHERE kind = 'tool' OR is_scorer
        UNION
        SELECT own.span_id, below.is_scorer FROM own JOIN below ON own.parent_id = below.span_id
    )
    SELECT FROM own
    WHERE status = 'error' AND kind IN ('agent', 'chain', 'model')
    AND span_id NOT IN (SELECT span_id FROM below)
    AND end_ns >= (
        SELECT coalesce(max(end_ns), 0) FROM own
        WHERE kind = 'model' AND status <> 'error'
        AND span_id NOT IN (SELECT span_id FROM below WHERE is_scorer)
    )
)
"""


def upgrade() -> None:
    op.add_column(
        "traces",
        sa.Column("has_hidden_failure", sa.Boolean(), nullable=False, server_default="false"),
    )
    op.execute(_MARK)
