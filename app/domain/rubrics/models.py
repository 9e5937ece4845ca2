"""The tables of rubrics, and of the reviews that tune them."""

from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Record
from app.domain.rubrics.wording import criteria_of


class RubricOrigin(StrEnum):
    """Where a rubric's text came from."""

    DRAFTED = "drafted"
    EDITED = "edited"
    # By ratchet.toml or a custom goal, or the standard one for expected answers in free text.
    GIVEN = "given"


class Rubric(Record):
    """One frozen version of what an agent's judge grades by, with that judge's model."""

    __tablename__ = "rubrics"
    __table_args__ = (UniqueConstraint("agent_id", "version"),)

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"))
    version: Mapped[int]
    text: Mapped[str]
    # None until an edited one is first used. Another model makes another version.
    judge: Mapped[str | None]
    origin: Mapped[RubricOrigin]
    author: Mapped[str | None]

    @property
    def criteria(self) -> list[str]:
        """Its yes-or-no questions. Empty for free text."""
        return criteria_of(self.text)


class RolloutReview(Record):
    """A person's opinion of one run of a training case, by which a rubric is tuned."""

    __tablename__ = "rollout_reviews"

    rollout_id: Mapped[UUID] = mapped_column(ForeignKey("rollouts.id"), unique=True)
    is_good: Mapped[bool]
    note: Mapped[str | None]
    reviewer: Mapped[str]
