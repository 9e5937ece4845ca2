"""The tables of keys, browser sessions, audit entries and remembered requests."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.core import clock
from app.core.database import Base, Json, Record


class Scope(StrEnum):
    """What a key may do."""

    ADMIN = "admin"
    READ = "read"
    AGENT = "agent"


class Key(Record):
    """An API key, stored as its hash."""

    __tablename__ = "keys"

    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope]
    # The one project of an agent key.
    project_id: Mapped[UUID | None] = mapped_column(ForeignKey("projects.id"))
    revoked_at: Mapped[datetime | None]
    # It is LOOP_KEY, or was until that changed.
    is_install_key: Mapped[bool] = mapped_column(default=False, server_default="false")


class BrowserSession(Base):
    """A browser that is signed in to the web admin."""

    __tablename__ = "browser_sessions"

    # Of the token in the browser's cookie.
    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[UUID] = mapped_column(ForeignKey("keys.id"))
    expires_at: Mapped[datetime]


class AuditEntry(Record):
    """Who decided what. It commits with the decision, and holds no request body."""

    __tablename__ = "audit_entries"

    actor: Mapped[str]
    key_id: Mapped[UUID | None] = mapped_column(ForeignKey("keys.id"))
    action: Mapped[str]
    subjects: Mapped[Json]


class RememberedRequest(Base):
    """The reply to a request with an Idempotency-Key, or the mark of a used ticket."""

    __tablename__ = "remembered_requests"

    # Of the caller and the Idempotency-Key.
    digest: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=clock.now)
    # The request's hash and the reply. Only the Idempotency-Key opens it, as it may hold a key.
    encrypted_outcome: Mapped[str | None]
