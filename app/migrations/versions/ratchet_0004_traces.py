"""Traces, spans and scores"""

revision = "ratchet_0004"
down_revision = "ratchet_0003"


def upgrade() -> None:
    pass
