"""What each kind of task is started with. It is stored with the task, and never shown whole."""

from dataclasses import dataclass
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
