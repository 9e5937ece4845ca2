"""A person's blind review of holdout pairs, which corrects a gain and decides whether it stands."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict
from app.core.text import counted
from app.core.typed_json import to_json
from app.domain.changes import Attempt
from app.domain.datasets import Case
from app.domain.evaluation import Evaluator
from app.domain.execution import prefaced, rollouts_by_id
from app.domain.improvements.agreement import judge_check
from app.domain.improvements.basis import with_check
from app.domain.improvements.lessons import restate_lesson
from app.domain.improvements.models import BlindReview, Improvement, ReviewedPair
from app.domain.improvements.pairs import ShownMessage, draw_pairs, messages_of
from app.domain.rubrics import Rubric, record_rubric
from app.domain.tasks import Task
from app.stats import DECIDING_REVIEWS, MOST_PAIRS, agreement, correct
from schemas.task_results import GoOutcome
from schemas.verdicts import Interval, ReviewOutcome, ReviewResult, TradeOffSide, VerdictBasis

_CHOICES = {"left": 1, "tie": 0, "right": -1}
_AGAINST = (ReviewOutcome.UNCONFIRMED, ReviewOutcome.REFUTED)
_IN_DOUBT = (
    "Blind reviews did not confirm another finalist that the same scores had verified, so this "
    "gain stands only once its own reviews confirm it."
)
_JUDGE_REFUTED = (
    "Blind reviews refuted an earlier gain that this judge and rubric had verified, so this gain "
    "stands only once its own reviews confirm it. The other way is to edit the rubric and run Go "
    "again."
)
_NOTHING_TO_CONFIRM = (
    "Blind reviews refuted an earlier gain that this judge and rubric had verified, and no review "
    "can confirm this one: both sides did the same. Edit the rubric and run Go again."
)
_SCORES_ALONE = "By the scores alone:"


@dataclass(frozen=True)
class BlindPair:
    """Two runs of one holdout case. Nothing in it says which is the candidate's."""

    number: int
    input: Any
    # Only a person's label.
    expected: Any
    left: list[ShownMessage]
    right: list[ShownMessage]


def start_review(session: Session, improvement: Improvement) -> None:
    """Draw the order of an improvement's pairs, and their sides. That is done once."""
    if not improvement.review:
        _conclude(session, improvement, _draw_review(session, improvement))


def require_confirmation(session: Session, finalists: Sequence[Improvement]) -> None:
    """Withhold the verdicts of a search whose judge is refuted, until reviews confirm each."""
    for each in finalists:
        if not (each.verified and each.can_be_reviewed):
            continue
        try:
            review = _draw_review(session, each)
        except Conflict:
            each.reason = prefaced(each.reason, f"{_NOTHING_TO_CONFIRM} {_SCORES_ALONE}")
            each.set_verified(False, finalists)
            continue
        review.must_confirm = True
        _correct_gain(each, review)
        _restate_verdict(session, each, review, finalists, is_in_doubt=False)


def _draw_review(session: Session, improvement: Improvement) -> BlindReview:
    if not improvement.can_be_reviewed:
        raise Conflict(
            "Blind review corrects a gain in scores that rest on a judge or on a model's labels. "
            "This verdict rests on neither."
        )
    generator = random.SystemRandom()
    drawn = list(islice(draw_pairs(session, improvement, generator), MOST_PAIRS))
    if not (differing := [pair for pair in drawn if not pair.is_alike]):
        raise Conflict("Both sides did the same on every case, so there is nothing to review.")
    config, rubric_id = Evaluator.get(session, str(improvement.attempt.evaluator_id)).config, None
    if config.rubric and config.judge:
        rubric_id = record_rubric(session, improvement.agent_id, config.rubric, config.judge).id
    review = BlindReview(
        improvement_id=improvement.id,
        rubric_id=rubric_id,
        alike=len(drawn) - len(differing),
        was_verified=improvement.verified,
        first_reason=improvement.reason,
        first_basis=improvement.basis,
    )
    review.pairs = [
        ReviewedPair(
            number=number,
            case_id=pair.case.id,
            candidate_is_left=generator.random() < 0.5,
            scored=pair.scored,
        )
        for number, pair in enumerate(differing, 1)
    ]
    session.add(review)
    return review


def next_pair(session: Session, improvement: Improvement) -> BlindPair | None:
    """Return the pair to review now, or None once all are done."""
    pairs = _review_of(session, improvement).pairs
    if (pair := next((each for each in pairs if each.preference is None), None)) is None:
        return None
    case, compared = Case.get(session, pair.case_id), improvement.compared_cases[pair.case_id]
    ids = [compared.baseline[0], compared.candidate[0]]
    runs = rollouts_by_id(session, ids)
    left, right = (messages_of(runs[each]) for each in ids[:: -1 if pair.candidate_is_left else 1])
    expected = None if case.model_labelled else case.expected
    return BlindPair(pair.number, case.input, expected, left, right)


def choose_side(
    session: Session, improvement: Improvement, number: int, better: str, reviewer: str
) -> None:
    """Record which side of the current pair is better. No pair can be skipped."""
    review = _review_of(session, improvement)
    pair = next((each for each in review.pairs if each.preference is None), None)
    if pair is None or pair.number != number:
        now = f"Pair {pair.number} is" if pair else "All have been reviewed"
        raise Conflict(f"Pair {number} is not the one to review. {now}. Nothing was recorded.")
    pair.preference = _CHOICES[better] * (1 if pair.candidate_is_left else -1)
    pair.reviewer, pair.reviewed_at = reviewer, clock.now()
    _conclude(session, improvement, review)


def undo_choice(session: Session, improvement: Improvement, number: int) -> None:
    """Take back the last choice, so that its pair is shown again."""
    review = _review_of(session, improvement)
    done = [each for each in review.pairs if each.preference is not None]
    if not done or done[-1].number != number:
        last = f"That of pair {done[-1].number} is" if done else "None has been made"
        raise Conflict(f"The choice for pair {number} is not the last one. {last}.")
    done[-1].preference = done[-1].reviewer = done[-1].reviewed_at = None
    _conclude(session, improvement, review)


def _review_of(session: Session, improvement: Improvement) -> BlindReview:
    review = session.scalar(select(BlindReview).filter_by(improvement_id=improvement.id))
    if review is None:
        raise Conflict("Its blind review has not been started.")
    return review


def _conclude(session: Session, improvement: Improvement, review: BlindReview) -> None:
    """Correct the gain by the reviews so far, and bring its search's verdicts in line with that."""
    _correct_gain(improvement, review)
    task = Task.get(session, improvement.attempt.task_id, lock=True)
    if not task.finished_at:
        raise Conflict("Its task has not ended yet. Review it afterwards.")
    finalists = finalists_of(session, task)
    started = select(BlindReview).where(BlindReview.improvement_id.in_([it.id for it in finalists]))
    reviews = {each.improvement_id: each for each in session.scalars(started)}
    is_in_doubt = any(
        each.review and each.review.outcome in _AGAINST and reviews[each.id].was_verified
        for each in finalists
    )
    for each in finalists:
        if is_in_doubt and each.verified and each.id not in reviews:
            with suppress(Conflict):
                reviews[each.id] = _draw_review(session, each)
                _correct_gain(each, reviews[each.id])
        if each.id in reviews:
            _restate_verdict(session, each, reviews[each.id], finalists, is_in_doubt)
    for each in finalists:
        restate_result(task, each)


def finalists_of(session: Session, task: Task) -> Sequence[Improvement]:
    """Return the improvements that a Go made."""
    of_task = select(Improvement).where(Improvement.attempt.has(Attempt.task_id == task.id))
    return session.scalars(of_task).all()


def _correct_gain(improvement: Improvement, review: BlindReview) -> None:
    assert improvement.holdout
    scored = [pair.scored for pair in review.pairs]
    chosen = [pair.preference for pair in review.pairs if pair.preference is not None]
    found = correct(scored, chosen, review.alike, improvement.holdout.min_effect)
    review.counted = found.counted
    improvement.review = ReviewResult(
        outcome=found.outcome,
        pairs=len(scored),
        alike=review.alike,
        reviewed=len(chosen),
        counted=found.counted,
        gain=found.gain,
        agreement=agreement(scored[: found.counted], chosen[: found.counted]),
        rubric_id=review.rubric_id,
        more_needed=found.settled_at - len(chosen) if found.settled_at else None,
    )


def _restate_verdict(
    session: Session,
    improvement: Improvement,
    review: BlindReview,
    finalists: Sequence[Improvement],
    is_in_doubt: bool,
) -> None:
    """Set a finalist's verdict. `is_in_doubt` says that reviews went against one of the search."""
    assert improvement.review
    result, reason, basis = improvement.review, review.first_reason, review.first_basis
    is_open = result.outcome is ReviewOutcome.TOO_FEW
    has_passed = review.was_verified and not improvement.is_ruled_out
    awaits_reviews = is_open and has_passed and (is_in_doubt or review.must_confirm)
    finding = _finding(result, has_passed)
    if awaits_reviews:
        finding = _JUDGE_REFUTED if review.must_confirm else _IN_DOUBT
    improvement.review = replace(result, summary=f"{finding} {_outlook(result)}".strip())
    if review.rubric_id and basis is not VerdictBasis.MODEL_LABELS:
        rubric = Rubric.get(session, review.rubric_id)
        check = judge_check(session, improvement.agent_id, rubric.text, rubric.judge)
        reason = with_check(reason, check)
        basis = VerdictBasis.CHECKED_JUDGE if check.is_checked else VerdictBasis.JUDGE
    if awaits_reviews or not is_open:
        reason = prefaced(reason, f"{finding} {_SCORES_ALONE}")
    improvement.reason, improvement.basis = reason, basis
    verified = has_passed and not awaits_reviews and result.outcome not in _AGAINST
    if verified != improvement.verified:
        improvement.set_verified(verified, finalists)
        restate_lesson(session, improvement)


def restate_result(task: Task, improvement: Improvement) -> None:
    """Change the result of the Go that made an improvement, which pages and scripts also read."""
    if not task.result:
        return
    changes = {"trade_off": to_json(improvement.trade_off, list[TradeOffSide] | None)}
    if task.result.get("improvement_id") == str(improvement.id):
        outcome = GoOutcome.VERIFIED if improvement.verified else GoOutcome.NOT_VERIFIED
        changes |= {"outcome": outcome, "reason": improvement.reason, "basis": improvement.basis}
    task.result = task.result | changes


def _finding(result: ReviewResult, was_verified: bool) -> str:
    if result.gain is None or result.outcome is ReviewOutcome.TOO_FEW:
        deciding = min(DECIDING_REVIEWS, result.pairs)
        rule = f" From {deciding} reviews on, the gain stands only if they confirm it."
        return "The verdict still rests on the scores alone." + rule * was_verified
    verb = {
        ReviewOutcome.CONFIRMED: "confirm the gain" if was_verified else "find a gain",
        ReviewOutcome.UNCONFIRMED: "do not confirm a gain",
        ReviewOutcome.REFUTED: "rule out a gain that counts",
    }[result.outcome]
    finding = f"{result.counted} blind reviews {verb}: corrected, it is {_points(result.gain)}."
    if result.outcome is ReviewOutcome.CONFIRMED and not was_verified:
        return f"{finding} Reviews cannot verify what the holdout's test did not."
    return finding


def _outlook(result: ReviewResult) -> str:
    if result.outcome in (ReviewOutcome.CONFIRMED, ReviewOutcome.REFUTED):
        return ""
    if result.more_needed:
        return f"About {counted(result.more_needed, 'more review')} would settle it."
    if result.reviewed == result.pairs:
        return "No pair is left. To settle it, add cases and run Go again."
    left = counted(result.pairs - result.reviewed, "pair")
    return f"The {left} left may be too few to settle it. More cases would help."


def _points(gain: Interval) -> str:
    estimate, low, high = (f"{100 * it:+.1f}" for it in (gain.estimate, gain.low, gain.high))
    return f"{estimate} points (95% interval {low} to {high})"
