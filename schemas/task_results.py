"""The result of each kind of task. The OpenAPI spec publishes them under these names.

A field that a release adds has a default, because results stored earlier lack it.
"""

from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class SkippedFile:
    """A file that a scan did not read."""

    path: str
    reason: str


@dataclass(frozen=True)
class DetectResult:
    """The agents that a project has at one revision."""

    agent_ids: list[UUID]
    skipped: list[SkippedFile]
    revision: str
    notes: list[str]


@dataclass(frozen=True)
class ModelTestResult:
    """What a model answered when it was asked for one word."""

    model: str
    answer: str
    seconds: float
    price_known: bool


@dataclass(frozen=True)
class HousekeepingResult:
    """How many expired idempotency keys and worker heartbeats were removed."""

    requests: int
    pulses: int
