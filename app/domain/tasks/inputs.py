"""What each kind of task is started with. It is stored with the task, and never shown whole."""

from dataclasses import dataclass, field
from datetime import datetime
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
class PullInput:
    """The window of traces to pull over a connection."""

    project_id: UUID
    connection_id: UUID
    since: datetime
    until: datetime
    max_traces: int


@dataclass(frozen=True)
class AssessInput:
    """Which traces of a project to assess, and how."""

    project_id: UUID
    since: datetime
    limit: int
    until: datetime | None = None
    agent_id: UUID | None = None
    environment: str | None = None
    # These are read whatever their time, state, agent and environment.
    trace_ids: list[str] | None = None
    # The connections to pull from first.
    connection_ids: list[UUID] = field(default_factory=list)
    # By score key, the value below which it is low. None means that it never is.
    low_scores: dict[str, float | None] = field(default_factory=dict)
    diagnose: bool = True
    brain: BrainChoice | None = None
    # The monitor that started it, if one did.
    monitor_id: UUID | None = None
    # The most traces to pull from each connection, where that is not `limit`.
    pull_limit: int | None = None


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
    issue_id: UUID | None = None
    # Its change is verified again, and there is no search.
    improvement_id: UUID | None = None
    scorer: str | None = None
    env: list[str] = field(default_factory=list)
    agent_model: str | None = None
    repeats: int | None = None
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
    repeats: int | None = None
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


@dataclass(frozen=True)
class ObserveInput:
    """The monitor to check, and how much the check may pull."""

    project_id: UUID
    agent_id: UUID
    monitor_id: UUID
    # False for Analyze now.
    scheduled: bool
    max_traces: int
    catch_up_days: float | None


@dataclass(frozen=True)
class SampledTrace:
    """A trace that was drawn to be scored by a rubric."""

    rubric_id: UUID
    trace_id: str


@dataclass(frozen=True)
class ScoreProductionInput:
    """The traces of a monitor that its judges are to score, in order."""

    project_id: UUID
    agent_id: UUID
    monitor_id: UUID
    sample: list[SampledTrace]
    # The monitor's budget when the task began.
    daily_usd: float
    # Gives the URL and the key. The model is the rubric's.
    brain: BrainChoice | None


@dataclass(frozen=True)
class NotifyInput:
    """The channel whose waiting alerts to send."""

    channel_id: UUID


@dataclass(frozen=True)
class CycleInput:
    """The brain that writes a cycle's proposals. Without one it is the environment's."""

    brain: BrainChoice | None


@dataclass(frozen=True, kw_only=True)
class FixInput:
    """The bug to repair, and the options of the `fix` operation."""

    project_id: UUID
    agent_id: UUID
    # Exactly one of these three is given.
    issue_id: UUID | None
    trace_id: str | None
    description: str | None
    quality_margin: float
    editor: str | None = None
    brain: BrainChoice | None = None
    shell_path: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProposalTrialInput:
    """The proposal to test, and the evaluator that tests it."""

    project_id: UUID
    agent_id: UUID
    proposal_id: UUID
    evaluator_id: UUID
    brain: BrainChoice | None = None


@dataclass(frozen=True)
class PullRequestInput:
    """The improvement to open a pull request for, and where."""

    project_id: UUID
    agent_id: UUID
    improvement_id: UUID
    with_test: bool = False
    base: str | None = None
    remote: str | None = None
    provider: str | None = None
    api_url: str | None = None
    encrypted_token: str | None = None
