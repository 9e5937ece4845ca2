"""Usage"""

revision = "ratchet_0008"
down_revision = "ratchet_0007"


def upgrade() -> None:
    pass
