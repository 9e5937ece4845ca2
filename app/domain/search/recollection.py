"""What earlier searches found out in the same setting, so that none of it is paid for twice."""

from collections.abc import Collection, Sequence

from app.core.database import Json
from app.core.text import digest
from app.domain.execution import Ending, Rollout
from app.domain.search.candidates import Candidate
from app.domain.search.models import Attempt, AttemptStatus
from app.domain.search.objective import Objective
from app.domain.search.protocols import Files
from app.domain.search.stored_files import packed, unpacked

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


def replay_of(candidate: Candidate) -> Json:
    return {
        "files": packed(candidate.files),
        "validation": list(map(_measures, candidate.validation)),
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
