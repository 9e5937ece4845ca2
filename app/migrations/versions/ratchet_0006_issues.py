"""Issues and reviews"""

revision = "ratchet_0006"
down_revision = "ratchet_0005"


def upgrade() -> None:
    pass
