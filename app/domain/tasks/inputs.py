"""What each kind of task is started with. It is stored with the task, and never shown whole."""

from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class NoInput:
    """The input of a task that needs none."""


@dataclass(frozen=True)
class DetectInput:
    """The project to scan for agents."""

    project_id: UUID
