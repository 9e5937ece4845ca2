"""What earlier searches found in the same setting, so that none of it is paid for twice."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.core.text import digest
from app.domain.changes import (
    Attempt,
    AttemptStatus,
    CaseMeasures,
    CodeEdit,
    ContenderRecord,
    Files,
    Swap,
    pack_files,
)
from app.domain.evaluation import Evaluator
from app.domain.execution import Ending, Rollout
from app.domain.search.objective import Objective
from app.domain.tasks import Task

_REMEMBERED = (AttemptStatus.LOST, AttemptStatus.CONTENDER, AttemptStatus.FINALIST)


def setting_of(evaluator: str, environment: str | None, base: str, objective: Objective) -> str:
    """Return a hash of everything that decides whether a candidate loses."""
    margin = objective.margin if objective.guards_quality else None
    min_effect = objective.min_effect if objective.goal.is_amount else None
    return digest([evaluator, environment, base, objective.goal.name, margin, min_effect])


class PriorAttempts:
    """The latest outcome of each candidate of earlier searches."""

    def __init__(self, attempts: Sequence[Attempt] = (), unproven: Collection[str] = ()) -> None:
        """Take attempts, oldest first, and the revisions that failed on the holdout."""
        self.unproven = unproven
        self.searches = len({attempt.task_id for attempt in attempts})
        self._latest = {each.revision: each for each in attempts if each.status in _REMEMBERED}

    @property
    def contenders(self) -> list[Attempt]:
        """The attempts that beat the baseline."""
        return [attempt for attempt in self._latest.values() if attempt.replay]

    def of(self, revision: str) -> Attempt | None:
        """Return the latest attempt with that revision."""
        return self._latest.get(revision)


def replay_of(
    files: Files, changes: Sequence[Swap | CodeEdit], validation: Sequence[Rollout]
) -> ContenderRecord:
    """Return what a later search needs to bring a contender back without running it."""
    measures = [
        CaseMeasures(
            it.score, it.quality, it.latency_ms, it.cost_usd, it.reliability, it.output_hash
        )
        for it in validation
    ]
    return ContenderRecord(pack_files(files), measures, list(changes))


def rollouts_in(replay: ContenderRecord) -> list[Rollout]:
    """Return a contender's validation rollouts, with their measures and nothing else."""
    endings: dict[float | None, Ending] = {None: Ending.RETRYABLE, 1: Ending.ANSWERED}
    return [
        Rollout(
            endings.get(each.reliability, Ending.ERROR),
            answered_share=each.reliability,
            output_hash=each.answer,
            score=each.score,
            quality=each.quality,
            latency_ms=each.latency_ms,
            cost_usd=each.cost_usd,
        )
        for each in replay.validation
    ]


def finished_searches(session: Session, setting: str) -> list[UUID]:
    """Return the setting's finished tasks. A resumable one may rewrite its attempts."""
    in_setting = select(Attempt.task_id).where(Attempt.setting == setting)
    return list(
        session.scalars(
            select(Task.id).where(Task.id.in_(in_setting), Task.finished_at.isnot(None))
        )
    )


def forget_attempts(session: Session, dataset_id: UUID) -> None:
    """Keep later searches from trusting what was measured on the dataset's former splits."""
    evaluators = select(Evaluator.id).where(Evaluator.dataset_id == dataset_id)
    session.execute(
        update(Attempt).where(Attempt.evaluator_id.in_(evaluators)).values(setting=None)
    )


def attempts_of(session: Session, task_ids: Sequence[UUID]) -> list[Attempt]:
    """Return the attempts of those tasks, oldest first."""
    query = select(Attempt).where(Attempt.task_id.in_(task_ids)).options(undefer(Attempt.replay))
    return list(session.scalars(query.order_by(Attempt.position)))
