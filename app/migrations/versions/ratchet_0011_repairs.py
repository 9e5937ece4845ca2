"""Repairs"""

revision = "ratchet_0011"
down_revision = "ratchet_0010"


def upgrade() -> None:
    pass
