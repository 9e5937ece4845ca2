"""What another worker is told, so that it runs an evaluation's cases as the task's own would."""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from uuid import UUID

from app.config import AgentConfig
from app.core.settings import settings
from app.core.typed_json import adapter, from_json
from app.domain.evaluation.collisions import Screen
from app.domain.evaluation.models import DraftRecord, Evaluator
from app.domain.execution import Environment, Version
from app.domain.projects import BaseCommit
from app.integrations.brains import HostedAccess
from app.integrations.sandbox import chosen_sandbox


@dataclass(frozen=True)
class EvaluationWorkspace:
    """All that opens an evaluation on another worker. It holds credentials."""

    project_id: UUID
    base: BaseCommit
    agent_id: UUID
    dataset_id: UUID
    config: AgentConfig
    memory_digest: str | None
    draft: DraftRecord | None
    access: HostedAccess
    granted: dict[str, str] = field(repr=False)
    # The hash of each ignored file that the agent gets.
    copies: dict[str, str]
    is_sandboxed: bool
    # The home of the task's own worker, which may be on the same machine.
    home: str

    @classmethod
    def of(cls, evaluator: Evaluator, environment: Environment) -> "EvaluationWorkspace":
        """Return the workspace of an evaluation that is open here."""
        return cls(
            environment.source.project_id,
            environment.source.base,
            evaluator.agent_id,
            evaluator.dataset_id,
            evaluator.config,
            evaluator.memory_digest,
            evaluator.draft,
            environment.models.hosted,
            environment.granted,
            environment.copies.blobs,
            bool(chosen_sandbox().name),
            str(settings().home),
        )

    @classmethod
    def parse(cls, text: str) -> "EvaluationWorkspace":
        """Return the workspace that `text` wrote."""
        return from_json(json.loads(text), cls)

    @property
    def text(self) -> str:
        """The workspace as JSON."""
        return json.dumps(adapter(EvaluationWorkspace).dump_python(self, mode="json"))

    @property
    def evaluator(self) -> Evaluator:
        """The evaluator, which need not be saved yet."""
        return Evaluator(
            agent_id=self.agent_id,
            dataset_id=self.dataset_id,
            config=self.config,
            memory_digest=self.memory_digest,
            draft=self.draft,
        )


@dataclass(frozen=True)
class HandedRun:
    """One try at one case, as it is handed to another worker."""

    version: Version
    case_id: UUID
    run: int
    attempt: int
    screen: Screen
    # The revision's diff against the base, in base64. It comes with the revision's first run only.
    patch: str | None


def patch_text(environment: Environment, version: Version) -> str:
    """Return the `patch` of a handed run."""
    return b64encode(environment.source.patch(version.revision)).decode()
