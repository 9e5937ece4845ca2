"""The tables of projects and of their secrets."""

from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, Record


class Project(Record):
    """A folder or a git repository that holds agents, or only a name under which traces arrive."""

    __tablename__ = "projects"

    name: Mapped[str]
    path: Mapped[str | None] = mapped_column(unique=True)
    git_url: Mapped[str | None] = mapped_column(unique=True)
    # A branch, tag or commit. None follows the default branch.
    git_ref: Mapped[str | None]
    encrypted_credentials: Mapped[str | None]
    # The commit that was last scanned.
    revision: Mapped[str | None]

    @property
    def has_code(self) -> bool:
        """Whether it has a folder or a repository."""
        return bool(self.path or self.git_url)


class Secret(Base):
    """An encrypted variable that a project's agents may be granted."""

    __tablename__ = "project_secrets"

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    encrypted_value: Mapped[str]
