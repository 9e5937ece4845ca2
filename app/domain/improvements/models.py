from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.database import Json, Record
from app.domain.search.models import Attempt


class HoldoutUse(Record):
    """Written before the holdout is run, so that a look which is cancelled still counts."""

    __tablename__ = "holdout_uses"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey("tasks.id"), unique=True)
    use: Mapped[int]
    fingerprints: Mapped[list[str]]


class Improvement(Record):
    """A finalist's verdict. It says nothing of selection, deployment or production."""

    __tablename__ = "improvements"

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"), index=True)
    attempt_id: Mapped[UUID] = mapped_column(ForeignKey("attempts.id"), unique=True)
    goal: Mapped[str]
    verified: Mapped[bool]
    reason: Mapped[str]
    holdout: Mapped[Json]
    # Case id to [baseline, candidate]. As sealed as the cases themselves.
    case_scores: Mapped[Json]

    attempt: Mapped[Attempt] = relationship(lazy="joined", innerjoin=True)
