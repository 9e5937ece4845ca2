"""Approvals"""

revision = "ratchet_0014"
down_revision = "ratchet_0013"


def upgrade() -> None:
    pass
