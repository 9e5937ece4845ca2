"""A person's reviews of how a judge graded training cases. No other case may shape a rubric."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict, NotFound
from app.core.text import as_text, shorten
from app.domain.changes import Attempt
from app.domain.datasets import Case, Split
from app.domain.evaluation import Evaluator
from app.domain.execution import Ending, RolloutRow
from app.domain.rubrics.models import RolloutReview, Rubric

# A good run meets nearly every criterion.
_GOOD_SCORE = 0.75
_MOST_DISAGREEMENTS = 10
_SHOWN_CHARACTERS = 1000


@dataclass(frozen=True)
class GradedRun:
    """A run of a training case, with the judge's grade and perhaps a person's opinion."""

    rollout: RolloutRow
    case: Case
    review: RolloutReview | None

    @property
    def agrees(self) -> bool | None:
        """Whether the person and the judge agree, or None without a review."""
        is_good = (self.rollout.score or 0) >= _GOOD_SCORE
        return self.review.is_good == is_good if self.review else None


@dataclass(frozen=True)
class Disagreement:
    """A run that a person sees otherwise than the judge, as Ratchet's model is told of it."""

    input: str
    output: str
    judge_said: str
    person_finds_it_good: bool
    person_said: str | None


def review_rollout(
    session: Session, rollout_id: UUID, is_good: bool, note: str | None, reviewer: str
) -> GradedRun:
    """Store a person's opinion of a run, in place of an earlier one."""
    rollout = session.get(RolloutRow, rollout_id, with_for_update={"key_share": True})
    if rollout is None or rollout.case_id is None:
        raise NotFound(f"There is no run with the id {rollout_id}.")
    case = Case.get(session, rollout.case_id)
    if case.split is not Split.TRAIN:
        raise Conflict(
            "Only runs of training cases may tune a rubric. A rubric that was fitted to other "
            "cases could no longer test a change on them."
        )
    earlier = session.scalar(select(RolloutReview).filter_by(rollout_id=rollout_id))
    review = earlier or RolloutReview(rollout_id=rollout_id)
    review.is_good, review.note, review.reviewer = is_good, note, reviewer
    session.add(review)
    return GradedRun(rollout, case, review)


def graded_runs(session: Session, rubric: Rubric, offset: int, limit: int) -> list[GradedRun]:
    """Return runs of training cases that were graded by a rubric, in a fixed random order."""
    shuffled = _graded(session, rubric).order_by(func.uuid_hash(RolloutRow.id), RolloutRow.id)
    return [GradedRun(*row) for row in session.execute(shuffled.offset(offset).limit(limit))]


def disagreements(session: Session, rubric: Rubric) -> list[Disagreement]:
    """Return the newest runs whose grade by a rubric a person disputes."""
    reviewed = _graded(session, rubric).where(RolloutReview.id.is_not(None))
    rows = session.execute(reviewed.order_by(RolloutReview.position.desc()))
    return [
        Disagreement(
            shorten(as_text(run.case.input), _SHOWN_CHARACTERS),
            shorten(as_text(run.rollout.output), _SHOWN_CHARACTERS),
            f"{run.rollout.score:g}: {run.rollout.feedback}",
            run.review.is_good,
            run.review.note,
        )
        for run in (GradedRun(*row) for row in rows)
        if run.review and not run.agrees
    ][:_MOST_DISAGREEMENTS]


def _graded(session: Session, rubric: Rubric) -> Select[*tuple[Any, ...]]:
    evaluators = [
        each.id
        for each in session.scalars(select(Evaluator).filter_by(agent_id=rubric.agent_id))
        if (each.config.rubric, each.config.judge) == (rubric.text, rubric.judge)
    ]
    tasks = select(Attempt.task_id).where(Attempt.evaluator_id.in_(evaluators))
    return (
        select(RolloutRow, Case, RolloutReview)
        .join(Case, Case.id == RolloutRow.case_id)
        .outerjoin(RolloutReview, RolloutReview.rollout_id == RolloutRow.id)
        .where(RolloutRow.task_id.in_(tasks), Case.split == Split.TRAIN)
        .where(RolloutRow.ending == Ending.ANSWERED, RolloutRow.score.is_not(None))
    )
