from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Json, Record


class Agent(Record):
    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    # False once a scan no longer finds it. Its history stays.
    active: Mapped[bool] = mapped_column(default=True)
    framework: Mapped[str]
    path: Mapped[str]
    line: Mapped[int]
    model: Mapped[str | None]
    prompt_paths: Mapped[list[str]]
    owned_paths: Mapped[list[str]]
    # Its table in ratchet.toml, as an AgentConfig.
    config: Mapped[Json | None]
