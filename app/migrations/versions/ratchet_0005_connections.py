"""Connections and acquisitions"""

revision = "ratchet_0005"
down_revision = "ratchet_0004"


def upgrade() -> None:
    pass
