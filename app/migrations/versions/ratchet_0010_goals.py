"""Goals"""

revision = "ratchet_0010"
down_revision = "ratchet_0009"


def upgrade() -> None:
    pass
