"""The table of the install's preferences."""

from datetime import datetime
from typing import Self
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import Base
from app.core.typed_json import TypedJson
from app.integrations.brains import BrainChoice

_ONLY_ROW = "install"


class Preferences(Base):
    """What a person has chosen for the whole install. There is at most one row."""

    __tablename__ = "preferences"

    name: Mapped[str] = mapped_column(primary_key=True)
    brain: Mapped[BrainChoice | None] = mapped_column(TypedJson(BrainChoice))
    brain_set_by: Mapped[str | None]
    brain_set_at: Mapped[datetime | None]
    brain_test_id: Mapped[UUID | None] = mapped_column(ForeignKey("tasks.id"))
    setup_dismissed_at: Mapped[datetime | None]

    @classmethod
    def read(cls, session: Session) -> Self:
        """Return the row, or an empty one that is not stored."""
        return session.get(cls, _ONLY_ROW) or cls(name=_ONLY_ROW)

    @classmethod
    def lock(cls, session: Session) -> Self:
        """Return the row locked, and create it if need be."""
        session.execute(insert(cls).values(name=_ONLY_ROW).on_conflict_do_nothing())
        return session.get_one(cls, _ONLY_ROW, with_for_update=True, populate_existing=True)
