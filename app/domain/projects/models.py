from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, Record


class Project(Record):
    __tablename__ = "projects"

    name: Mapped[str]
    path: Mapped[str | None] = mapped_column(unique=True)


class Secret(Base):
    __tablename__ = "project_secrets"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    encrypted_value: Mapped[str]
