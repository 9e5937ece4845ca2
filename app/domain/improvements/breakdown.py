"""A finalist's holdout results by tag, and its pass^k, beside the baseline's."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.domain.changes import pass_rates, results_by_tag, run_scores
from app.domain.datasets import Case
from app.domain.execution import rollouts_by_id
from app.domain.improvements.models import Improvement
from schemas.verdicts import PassRate, TagResult


def holdout_breakdown(
    session: Session, improvement_id: UUID, has_scorer: bool, repeats: int
) -> tuple[list[TagResult], list[PassRate]]:
    """Return both for the holdout cases that were run."""
    compared = Improvement.get(session, improvement_id).compared_cases
    cases = session.scalars(select(Case).where(Case.id.in_(compared))).all()
    if repeats == 1 and not any(case.tags for case in cases):
        return [], []

    def scores(side: list[list[UUID]]) -> list[list[float]]:
        stored = rollouts_by_id(session, (each for ids in side for each in ids))
        return [run_scores([stored[each] for each in ids], has_scorer) for ids in side]

    own = scores([compared[case.id].candidate for case in cases])
    baseline = scores([compared[case.id].baseline for case in cases])
    return results_by_tag(cases, own, baseline), pass_rates(own, baseline, repeats)
