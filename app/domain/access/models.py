from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Record


class Scope(StrEnum):
    READ = "read"
    ADMIN = "admin"


class Key(Record):
    __tablename__ = "keys"

    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope]
