"""Notifications"""

revision = "ratchet_0012"
down_revision = "ratchet_0011"


def upgrade() -> None:
    pass
