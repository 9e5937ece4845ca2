"""The table of frozen evaluators, and the record of what Ratchet drafted for one."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.config import AgentConfig
from app.core.database import Record
from app.core.typed_json import TypedJson
from app.integrations.case_files import ColumnChoice


@dataclass
class Consent:
    """What a person has accepted or refused of the plan for running a drafted agent."""

    # Each file that was accepted, with the names of its variables at that time.
    env_files: dict[str, list[str]] = field(default_factory=dict)
    refused_files: list[str] = field(default_factory=list)
    write_tools: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class KeptRunner:
    """A drafted runner that the next Go tries first, since making it again would not be free."""

    origin: str
    run: str | None = None
    callable: str | None = None
    model: str | None = None
    replay: bool = False


@dataclass(frozen=True)
class DraftRecord:
    """What Ratchet wrote or asked for an evaluator, where ratchet.toml did not say."""

    # They join each worktree.
    files: dict[str, str] = field(default_factory=dict)
    # A sentence on each part that was drafted.
    parts: dict[str, str] = field(default_factory=dict)
    runner: KeptRunner | None = None
    consent: Consent | None = None
    # The columns of the case file that a person chose.
    columns: ColumnChoice | None = None
    # The id of the unlabelled dataset to which the brain gave the labels.
    labels_of: str | None = None
    # The last issue that a Go started from, and that a drafted rubric therefore knows of.
    issue_id: UUID | None = None


class Evaluator(Record):
    """Cases, runner and scorer, frozen. Scores are comparable only within one evaluator."""

    __tablename__ = "evaluators"
    __table_args__ = (UniqueConstraint("agent_id", "version"),)

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"))
    version: Mapped[int]
    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id"))
    config: Mapped[AgentConfig] = mapped_column(TypedJson(AgentConfig))
    # Names the snapshot of the agent's memory. None when that was empty.
    memory_digest: Mapped[str | None]
    # None when nothing was drafted.
    draft: Mapped[DraftRecord | None] = mapped_column(TypedJson(DraftRecord))
    # When a Go last froze or reused it.
    used_at: Mapped[datetime | None]

    @property
    def files(self) -> dict[str, str]:
        """The drafted files, which join each worktree."""
        return self.draft.files if self.draft else {}
