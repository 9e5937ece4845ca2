"""Memory"""

revision = "ratchet_0009"
down_revision = "ratchet_0008"


def upgrade() -> None:
    pass
