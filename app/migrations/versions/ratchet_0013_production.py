"""Production"""

revision = "ratchet_0013"
down_revision = "ratchet_0012"


def upgrade() -> None:
    pass
