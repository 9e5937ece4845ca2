"""Brings a failed test on a fresh holdout to bear on the record that it tested again."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.text import counted
from app.domain.changes import LEAST_COVERAGE
from app.domain.datasets import CasePart
from app.domain.execution import prefaced
from app.domain.improvements.blind_review import finalists_of, restate_result
from app.domain.improvements.lessons import restate_lesson
from app.domain.improvements.models import BlindReview, Improvement
from app.domain.improvements.verdict import effect_interval
from app.domain.tasks import Task
from schemas.verdicts import HoldoutResult, ProbeResult

# A gain that none of n cases shows may still be there in 3 of n (the rule of three).
_UNSEEN_CASES = 3


def rules_out(first: HoldoutResult, fresh: HoldoutResult) -> bool:
    """Return whether a fresh holdout's result contradicts the first, rather than being too weak."""
    effect, earlier = effect_interval(fresh), effect_interval(first)
    if not (effect and earlier) or fresh.scored < LEAST_COVERAGE * fresh.cases:
        return False
    ordinary = (each.gain for each in fresh.parts if each.part == CasePart.ORDINARY)
    if fresh.probes is ProbeResult.FAILED or any(gain.high < 0 for gain in ordinary):
        return True
    most = max(effect.high, effect.estimate + _UNSEEN_CASES / fresh.scored)
    return effect.estimate < first.min_effect and most < max(first.min_effect, earlier.low)


def record_failed_again(session: Session, first_id: UUID, fresh: Improvement) -> None:
    """Say in a record that a fresh holdout did not verify it, and withdraw a gain ruled out.

    If that record was itself a test of an earlier one, the same goes for that one.
    """
    first = Improvement.get(session, first_id)
    task = Task.get(session, first.attempt.task_id, lock=True)
    session.refresh(first)
    review = session.scalar(select(BlindReview).filter_by(improvement_id=first.id))
    if not first.is_ruled_out and (first.verified or (review and review.was_verified)):
        assert first.holdout
        assert fresh.holdout
        first.failed_again_id, first.is_ruled_out = (
            fresh.id,
            rules_out(first.holdout, fresh.holdout),
        )
        finding = (
            "ruled this gain out"
            if first.is_ruled_out
            else "did not verify this gain again, nor rule it out"
        )
        words = (
            f"A fresh holdout of {counted(fresh.holdout.cases, 'case')} {finding} (improvement "
            f"{fresh.id.hex[:8]}). Before that:"
        )
        first.reason = prefaced(first.reason, words)
        if review:
            review.first_reason = prefaced(review.first_reason, words)
        finalists = finalists_of(session, task)
        first.set_verified(first.verified and not first.is_ruled_out, finalists)
        restate_lesson(session, first)
        for each in finalists:
            restate_result(task, each)
    if earlier_id := task.input.get("improvement_id"):
        record_failed_again(session, UUID(earlier_id), fresh)
