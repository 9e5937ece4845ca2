"""The tables of alerts, channels and deliveries."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint, func, select, text
from sqlalchemy.orm import Mapped, mapped_column, object_session, relationship

from app.core.database import Record
from app.core.offers import message_parts
from app.core.settings import DEFAULT_PORT, settings
from app.stack import last_state


def public_link(path: str) -> str:
    """Return the URL of a path, as a person reaches it from outside the service."""
    usual = f"http://127.0.0.1:{settings().port or DEFAULT_PORT}"
    return (settings().public_url or last_state().url or usual).rstrip("/") + path


class Alert(Record):
    """Something that a person should know. It is kept whether or not a channel carries it."""

    __tablename__ = "alerts"
    __table_args__ = (
        Index("ix_alerts_unrouted", "position", postgresql_where=text("NOT is_routed")),
    )

    key: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    title: Mapped[str]
    text: Mapped[str]
    # No foreign keys: projects and agents build on this feature.
    project_id: Mapped[UUID | None] = mapped_column(index=True)
    agent_id: Mapped[UUID | None] = mapped_column(index=True)
    path: Mapped[str | None]
    # Whether each channel has been given a delivery of it.
    is_routed: Mapped[bool] = mapped_column(default=False)
    acknowledged_at: Mapped[datetime | None]
    acknowledged_by: Mapped[str | None]

    deliveries: Mapped[list["Delivery"]] = relationship(
        lazy="selectin", order_by="Delivery.position", viewonly=True
    )

    @property
    def link(self) -> str:
        """The URL of the page that the alert is about."""
        return public_link(self.path or f"/alerts/{self.id}")

    @property
    def text_with_links(self) -> str:
        """Its text for a channel. A next step on another page than its own gives that URL."""
        text, ids = "", {"project_id": self.project_id, "agent_id": self.agent_id}
        for part in message_parts(self.text, ids):
            if isinstance(part, str):
                text += part
            else:
                text += part.text + (
                    "" if part.page == self.path else f" ({public_link(part.page)})"
                )
        return text


class ChannelState(StrEnum):
    """Whether alerts get through a channel."""

    READY = "ready"
    RETRYING = "retrying"
    # Its last message or test did not arrive, and nothing waits to be tried again.
    FAILING = "failing"
    STOPPED = "stopped"


class Channel(Record):
    """Where alerts go. It backs off as a whole, so a dead one costs the same for any backlog."""

    __tablename__ = "notification_channels"

    name: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    # What may be shown of where it leads.
    destination: Mapped[str]
    # None once the variables of a channel from the environment are gone or not valid.
    encrypted_target: Mapped[str | None]
    from_environment: Mapped[bool] = mapped_column(default=False)

    is_stopped: Mapped[bool] = mapped_column(default=False)
    error: Mapped[str | None]
    # Tasks started since it last answered. Counted at the start, so one that crashes counts too.
    tries: Mapped[int] = mapped_column(default=0)
    retry_at: Mapped[datetime | None]
    task_id: Mapped[UUID | None] = mapped_column(ForeignKey("tasks.id"))
    last_delivered_at: Mapped[datetime | None]

    @property
    def state(self) -> ChannelState:
        """Its state, from its last error and tries."""
        if self.is_stopped:
            return ChannelState.STOPPED
        if not self.error:
            return ChannelState.READY
        return ChannelState.RETRYING if self.tries else ChannelState.FAILING

    @property
    def waiting(self) -> int:
        """How many alerts it has yet to send."""
        return self._count(DeliveryState.PENDING)

    @property
    def failed(self) -> int:
        """How many alerts it has given up on."""
        return self._count(DeliveryState.FAILED)

    def _count(self, state: "DeliveryState") -> int:
        session = object_session(self)
        assert session
        its = (Delivery.channel_id == self.id, Delivery.state == state)
        return session.scalar(select(func.count()).where(*its)) or 0

    def restart(self) -> None:
        """Clear its error and its backoff."""
        self.is_stopped, self.error, self.tries, self.retry_at = False, None, 0, None

    def stop(self, why: str) -> None:
        """Stop sending until a person acts."""
        self.is_stopped, self.error, self.retry_at = True, why, None


class DeliveryState(StrEnum):
    """Whether an alert has reached a channel."""

    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(Record):
    """One alert for one channel: a row of the outbox."""

    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("alert_id", "channel_id"),
        Index(None, "channel_id", "state", "position"),
    )

    alert_id: Mapped[UUID] = mapped_column(ForeignKey("alerts.id"))
    channel_id: Mapped[UUID] = mapped_column(
        ForeignKey("notification_channels.id", ondelete="CASCADE")
    )
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    delivered_at: Mapped[datetime | None]
    # When a person had it sent again. Its time in the outbox then counts from there.
    resent_at: Mapped[datetime | None]

    channel: Mapped[Channel] = relationship(lazy="selectin")
