"""An agent's granted and revoked secrets, joined agents, and each activation of a prompt"""

import sqlalchemy as sa
from alembic import op

from app.migrations.columns import reference

revision = "ratchet_0030"
down_revision = "ratchet_0029"

# The first version was made active by its author, and every later activation was a deployment.
_EARLIER_ACTIVATIONS = """
WITH activated AS (
    SELECT id, agent_id, version, author AS actor, created_at AS moment
    FROM prompt_versions WHERE state <> 'draft' AND replaced_version IS NULL
    UNION ALL
    SELECT prompt.id, prompt.agent_id, prompt.version,
        coalesce(recorded_by, prompt.activated_by), deployment.created_at
    FROM prompt_versions prompt JOIN deployments deployment USING (agent_id, revision)
    WHERE kind = 'prompt' AND release = 'prompt v' || prompt.version AND prompt.state <> 'draft'
), ordered AS (
    SELECT *, lag(version) OVER (PARTITION BY agent_id ORDER BY moment) AS replaced FROM activated
)
UPDATE prompt_versions SET activations = own.activations
FROM (
    SELECT id, json_agg(
        json_build_object('by', actor, 'at', moment, 'replaced', replaced) ORDER BY moment
    ) AS activations
    FROM ordered WHERE replaced IS DISTINCT FROM version GROUP BY id
) own
WHERE own.id = prompt_versions.id
"""


def upgrade() -> None:
    lists = (("agents", "granted"), ("agents", "revoked"), ("prompt_versions", "activations"))
    for table, name in lists:
        op.add_column(table, sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("agents", reference("joined_id", "agents", nullable=True))
    op.execute(_EARLIER_ACTIVATIONS)
