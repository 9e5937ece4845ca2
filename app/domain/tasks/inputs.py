"""What each kind of task is started with. It is stored with the task, and never shown whole."""

from dataclasses import dataclass, field
from uuid import UUID

from app.integrations.brains import BrainChoice


@dataclass(frozen=True)
class NoInput:
    """The input of a task that needs none."""


@dataclass(frozen=True)
class ModelTestInput:
    """The model to test. Without a `brain` it is the environment's."""

    brain: BrainChoice | None
    # A digest of the environment's model settings.
    of: str


@dataclass(frozen=True)
class DetectInput:
    """The project to scan for agents."""

    project_id: UUID


@dataclass(frozen=True, kw_only=True)
class GoInput:
    """The agent to improve, and the options of the `go` operation."""

    project_id: UUID
    agent_id: UUID
    goal: str = "quality"
    details: str | None = None
    min_effect: float = 0.05
    quality_margin: float = 0.10
    dataset_id: UUID | None = None
    scorer: str | None = None
    env: list[str] = field(default_factory=list)
    agent_model: str | None = None
    accept_plan: bool = False
    editor: str | None = None
    brain: BrainChoice | None = None
    shell_path: str | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluateInput:
    """The revision to score, and the options of the `evaluate` operation."""

    project_id: UUID
    agent_id: UUID
    revision: str
    against: str | None
    min_score: float | None
    with_train: bool
    # One of these two is given.
    evaluator_id: UUID | None
    freeze_from: str | None
    accept_plan: bool = False
    brain: BrainChoice | None = None
    shell_path: str | None = None


@dataclass(frozen=True, kw_only=True)
class DraftCasesInput:
    """The agent for which the brain writes `count` cases, or labels those of `dataset_id`."""

    project_id: UUID
    agent_id: UUID
    dataset_id: UUID | None
    count: int
    details: str | None
    brain: BrainChoice | None
