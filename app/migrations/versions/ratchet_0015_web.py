"""The chosen model, and indexes for the web admin"""

revision = "ratchet_0015"
down_revision = "ratchet_0014"


def upgrade() -> None:
    pass
