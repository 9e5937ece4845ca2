"""What earlier searches found in the same setting, so that none of it is paid for twice."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.core.database import Json
from app.core.text import digest
from app.domain.changes import Attempt, AttemptStatus, Files, packed, unpacked
from app.domain.evaluation import Evaluator
from app.domain.execution import Ending, Rollout
from app.domain.search.objective import Objective
from app.domain.tasks import Task

_MEASURES = ("score", "quality", "latency_ms", "cost_usd")
REMEMBERED = (AttemptStatus.LOST, AttemptStatus.CONTENDER, AttemptStatus.FINALIST)


def setting_of(evaluator: str, environment: str | None, base: str, objective: Objective) -> str:
    """Names everything that decides whether a candidate loses."""
    margin = objective.margin if objective.guards_quality else None
    min_effect = objective.min_effect if objective.goal.is_amount else None
    return digest([evaluator, environment, base, objective.goal.name, margin, min_effect])


class PriorAttempts:
    def __init__(self, attempts: Sequence[Attempt] = (), unproven: Collection[str] = ()) -> None:
        """`attempts` are oldest first. `unproven` revisions had their chance on the holdout."""
        self.unproven = unproven
        self.searches = len({attempt.task_id for attempt in attempts})
        self._latest = {each.revision: each for each in attempts if each.status in REMEMBERED}

    @property
    def contenders(self) -> list[Attempt]:
        return [attempt for attempt in self._latest.values() if attempt.replay]

    def of(self, revision: str) -> Attempt | None:
        return self._latest.get(revision)


def replay_of(files: Files, validation: Sequence[Rollout]) -> Json:
    return {
        "files": packed(files),
        "validation": list(map(_measures, validation)),
    }


def files_in(replay: Json) -> Files:
    return unpacked(replay["files"])


def rollouts_in(replay: Json) -> list[Rollout]:
    """Return a contender's validation rollouts, with their measures and nothing else."""
    return [
        Rollout(
            {None: Ending.RETRYABLE, 1: Ending.ANSWERED}.get(each["reliability"], Ending.ERROR),
            answered_share=each["reliability"],
            output_hash=each["answer"],
            **{name: each[name] for name in _MEASURES},
        )
        for each in replay["validation"]
    ]


def _measures(rollout: Rollout) -> Json:
    measures = {name: getattr(rollout, name) for name in (*_MEASURES, "reliability")}
    return {**measures, "answer": rollout.output_hash}


def finished_searches(session: Session, setting: str) -> list[UUID]:
    """A task that can still be resumed may rewrite its attempts, so it is left out."""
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
    query = select(Attempt).where(Attempt.task_id.in_(task_ids)).options(undefer(Attempt.replay))
    return list(session.scalars(query.order_by(Attempt.position)))
