"""The tables of datasets and their cases."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, Self
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, Index, Uuid, column, table, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Json, Record
from app.core.typed_json import TypedJson
from app.domain.datasets.recorded_requests import RecordedRequests
from app.integrations.case_files import Assertion, ColumnChoice, ExpectedCall, RecordedCall


class Split(StrEnum):
    """A case's part of its dataset."""

    TRAIN = "train"
    VALIDATION = "validation"
    HOLDOUT = "holdout"


class CaseSource(StrEnum):
    """Where a case came from."""

    FILE = "file"
    TRACE = "trace"
    BRAIN = "brain"
    PERSON = "person"


class CasePart(StrEnum):
    """Why a case was drawn from traces."""

    ISSUE = "issue"
    LOW_SCORE = "low_score"
    ERROR = "error"
    RARE_KIND = "rare_kind"
    # A random sample of the rest.
    ORDINARY = "ordinary"


@dataclass(frozen=True, kw_only=True)
class TraceDraw:
    """Which of an agent's traces to make cases of. Without a focus, it is a spread of them."""

    agent_id: UUID
    # The most cases.
    limit: int = 500
    since: datetime | None = None
    until: datetime | None = None
    # The focus is at most one of an issue, a score below a threshold, and errors.
    issue_id: UUID | None = None
    score_key: str | None = None
    below: float | None = None
    errors: bool = False
    # Set once it is drawn: the newest trace that had arrived by then.
    last_trace_key: int | None = None

    @property
    def focus(self) -> CasePart:
        """The part that is drawn beside the ordinary runs."""
        if self.issue_id or self.score_key:
            return CasePart.ISSUE if self.issue_id else CasePart.LOW_SCORE
        return CasePart.ERROR if self.errors else CasePart.RARE_KIND


# Evaluators build on datasets, so this package cannot import their model.
EVALUATORS = table("evaluators", column("agent_id", Uuid), column("dataset_id", Uuid))


class CaseSelection(StrEnum):
    """The part of a version that a scorer can use."""

    LABELLED = "labelled"
    WITHOUT_MODEL_LABELS = "without_model_labels"


@dataclass(frozen=True)
class CaseCorrection:
    """What people did to one case of a dataset's source. It outlasts changes of that source."""

    number: int
    # Of the input as the source has it.
    fingerprint: str
    author: str
    # By field: what people set, and what the source had there.
    values: Json = field(default_factory=dict)
    original: Json = field(default_factory=dict)
    is_removed: bool = False
    is_added: bool = False


class Dataset(Record):
    """One version of a dataset. Its cases never change: an edit stores the next version."""

    __tablename__ = "datasets"
    __table_args__ = (
        Index(None, "first_id", "version"),
        Index("uq_datasets_newest", "first_id", unique=True, postgresql_where=text("is_newest")),
    )

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    # The id of version 1, which all versions share.
    first_id: Mapped[UUID]
    version: Mapped[int]
    # No version of a deleted dataset has it. Their rows stay, for the tasks that used them.
    is_newest: Mapped[bool]
    # Set where this is no version of its own, but a part of the one with its number.
    selection: Mapped[CaseSelection | None]
    # Who made this version. None where Ratchet did, or where that was not recorded.
    author: Mapped[str | None]
    # What they did, in a sentence that quotes no case.
    summary: Mapped[str]
    # The numbers of the cases that differ from the version before.
    changed: Mapped[list[int]] = mapped_column(JSON, deferred=True)
    # The highest number that a case has had.
    last_number: Mapped[int]
    corrections: Mapped[list[CaseCorrection]] = mapped_column(
        TypedJson(list[CaseCorrection]), deferred=True
    )
    # Of the cases as their source gave them, before any correction.
    digest: Mapped[str]
    # That of a source which a person replaced on purpose. Go leaves that file until it changes.
    replaced_digest: Mapped[str | None]
    # Its file's git object id, by which copies are kept out of worktrees. Else the digest.
    blob: Mapped[str]
    case_count: Mapped[int]
    split_counts: Mapped[dict[Split, int]] = mapped_column(TypedJson(dict[Split, int]))
    notes: Mapped[list[str]]
    # The columns that were taken from its file. None for cases that came from no file.
    columns: Mapped[ColumnChoice | None] = mapped_column(TypedJson(ColumnChoice))
    # None for cases that were not drawn from traces.
    draw: Mapped[TraceDraw | None] = mapped_column(TypedJson(TraceDraw))
    # Where its file was read, as absolute paths. The sandbox hides them from evaluated code.
    paths: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # The names under which its file was read.
    file_names: Mapped[list[str]]
    # Whether every case has a label: an answer, assertions or expected tool calls.
    is_labelled: Mapped[bool] = mapped_column(default=True, server_default="true")
    labelled_count: Mapped[int]
    # How many of those answers a model gave.
    model_labelled: Mapped[int] = mapped_column(default=0, server_default="0")

    @property
    def names(self) -> list[str]:
        """Its own name and those of its files, any of which may be a path in the project."""
        return [self.name, *self.file_names]

    @property
    def title(self) -> str:
        """Its name, with the version once there are several."""
        return self.name if self.version == 1 else f"{self.name}, version {self.version}"


class Case(Record):
    """One input for an agent, usually with what is expected of it."""

    __tablename__ = "cases"
    __table_args__ = (Index(None, "dataset_id", "split"), Index(None, "dataset_id", "number"))

    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id"))
    # The same in every version of its dataset.
    number: Mapped[int]
    input: Mapped[Any] = mapped_column(JSON, nullable=False)
    # One right answer. None without labels, and where only assertions or tool calls are expected.
    expected: Mapped[Any] = mapped_column(JSON, nullable=False)
    # Answers that are as right as `expected`.
    also_accepted: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    # All must hold, whatever the scorer.
    assertions: Mapped[list[Assertion] | None] = mapped_column(JSON(none_as_null=True))
    # The user's messages of a conversation. `input` is then the recorded chat, or else this list.
    turns: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    # The goal of a simulated user, which is then also the `input`.
    user: Mapped[str | None]
    # An empty list expects no call.
    expected_tools: Mapped[list[ExpectedCall] | None] = mapped_column(JSON(none_as_null=True))
    # Whether those calls must be made in the order of the list.
    tools_in_order: Mapped[bool | None]
    # By the tool's name.
    tool_results: Mapped[Json | None]
    # The tool calls of the run that it was made from, in order.
    recorded_calls: Mapped[list[RecordedCall] | None] = mapped_column(JSON(none_as_null=True))
    # Names by which results are broken down.
    tags: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    recorded_requests: Mapped[RecordedRequests | None] = mapped_column(TypedJson(RecordedRequests))
    part: Mapped[CasePart | None]
    group: Mapped[str | None]
    source: Mapped[CaseSource] = mapped_column(default=CaseSource.FILE, server_default="file")
    origin: Mapped[str]
    model_labelled: Mapped[bool] = mapped_column(default=False, server_default="false")
    trace_id: Mapped[str | None]
    # What the agent said in that trace. No scorer sees it until a person accepts it.
    production_answer: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    accepted_by: Mapped[str | None]
    edited_by: Mapped[str | None]
    # A hash of the normalised input: the same case has it in every dataset.
    fingerprint: Mapped[str]
    # Those that it had before its input was edited. A reworded holdout case is not a fresh one.
    former_fingerprints: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    # Cases of one unit share a split, and count once in a test.
    unit: Mapped[str]
    split: Mapped[Split]

    @property
    def accepted_answers(self) -> list[Any]:
        """Every answer that counts as right."""
        return [] if self.expected is None else [self.expected, *(self.also_accepted or ())]

    @property
    def is_conversation(self) -> bool:
        """Whether it is run turn by turn.

        A recorded chat is asked once, with its earlier replies as history, unless tools take part:
        only a run of every turn can make their calls.
        """
        messages = self.input if isinstance(self.input, list) else []
        has_history = any(isinstance(it, dict) and it.get("role") == "assistant" for it in messages)
        is_replayed = not has_history or self.expected_tools is not None or self.recorded_calls
        return bool(self.user or (self.turns and self.turns[1:] and is_replayed))

    @property
    def has_answer(self) -> bool:
        """Whether anything is expected of the agent's answer."""
        return self.expected is not None or bool(self.assertions)


@dataclass(frozen=True)
class NewCase:
    """A case that is not stored yet. Its fields are those of `Case`."""

    input: Any
    expected: Any
    source: CaseSource
    origin: str
    group: str | None = None
    model_labelled: bool = False
    trace_id: str | None = None
    production_answer: Any = None
    accepted_by: str | None = None
    also_accepted: list[Any] | None = None
    assertions: list[Assertion] | None = None
    turns: list[Any] | None = None
    user: str | None = None
    expected_tools: list[ExpectedCall] | None = None
    tool_results: Json | None = None
    recorded_calls: list[RecordedCall] | None = None
    tools_in_order: bool | None = None
    tags: list[str] | None = None
    recorded_requests: RecordedRequests | None = None
    part: CasePart | None = None
    # None until it is in a dataset.
    number: int | None = None
    edited_by: str | None = None
    former_fingerprints: list[str] | None = None

    @property
    def has_label(self) -> bool:
        """Whether anything is expected of the agent."""
        return self.expected is not None or bool(self.assertions or self.expected_tools)

    @property
    def is_answered(self) -> bool:
        """Whether it fits among labelled cases. To expect no tool call is enough for that."""
        return self.has_label or self.expected_tools == []

    @property
    def shown_answer(self) -> Any:
        """The answer that a person is asked to accept."""
        return self.production_answer if self.expected is None else self.expected

    @classmethod
    def like(cls, case: Case) -> Self:
        """Return a copy of a stored case."""
        return cls(**{each.name: getattr(case, each.name) for each in fields(cls)})
