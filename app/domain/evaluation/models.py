from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Json, Record


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    HOLDOUT = "holdout"


class CaseSource(StrEnum):
    FILE = "file"
    TRACE = "trace"
    BRAIN = "brain"


class Dataset(Record):
    """Never changed. Other cases make another dataset."""

    __tablename__ = "datasets"
    __table_args__ = (UniqueConstraint("project_id", "digest"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    digest: Mapped[str]
    # Its file's git object id, by which copies are kept out of worktrees. Else the digest.
    blob: Mapped[str]
    case_count: Mapped[int]
    split_counts: Mapped[Json]
    notes: Mapped[list[str]]
    # Either every case has an expected answer, or none has.
    is_labelled: Mapped[bool] = mapped_column(default=True, server_default="true")
    # How many of those answers a model gave.
    model_labelled: Mapped[int] = mapped_column(default=0, server_default="0")


class Case(Record):
    __tablename__ = "cases"
    __table_args__ = (Index(None, "dataset_id", "split"),)

    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id"))
    input: Mapped[Any] = mapped_column(JSON, nullable=False)
    # None in a dataset without labels.
    expected: Mapped[Any] = mapped_column(JSON, nullable=False)
    group: Mapped[str | None]
    source: Mapped[CaseSource] = mapped_column(default=CaseSource.FILE, server_default="file")
    origin: Mapped[str]
    model_labelled: Mapped[bool] = mapped_column(default=False, server_default="false")
    trace_id: Mapped[str | None]
    # What the agent said in that trace. No scorer sees it until a person accepts it.
    production_answer: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    accepted_by: Mapped[str | None]
    # A hash of the normalised input: the same case has it in every dataset.
    fingerprint: Mapped[str]
    # Cases of one unit share a split, and count once in a test.
    unit: Mapped[str]
    split: Mapped[Split]

    @property
    def shown_answer(self) -> Any:
        """The one that a person is asked to accept."""
        return self.production_answer if self.expected is None else self.expected


class Evaluator(Record):
    """Cases, runner and scorer, frozen. Scores are comparable only within one evaluator."""

    __tablename__ = "evaluators"
    __table_args__ = (UniqueConstraint("agent_id", "version"),)

    agent_id: Mapped[UUID] = mapped_column(ForeignKey("agents.id"))
    version: Mapped[int]
    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id"))
    # An AgentConfig.
    config: Mapped[Json]
    # Names the snapshot of the agent's memory. None when that was empty.
    memory_digest: Mapped[str | None]
    # What Ratchet wrote itself, where ratchet.toml did not say. Its `files` join each worktree.
    draft: Mapped[Json | None]
    # When a Go last froze or reused it.
    used_at: Mapped[datetime | None]
