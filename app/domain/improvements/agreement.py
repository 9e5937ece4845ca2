"""Says whether people have checked a judge, from all blind reviews of what it scored."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app import stats
from app.core.text import counted
from app.domain.improvements.models import BlindReview, Improvement, ReviewedPair
from app.domain.rubrics import Rubric
from schemas.verdicts import Interval, ReviewOutcome

_FEWEST_REVIEWS = 20
_CHANCE = 0.5


@dataclass(frozen=True)
class JudgeCheck:
    """How well one model, with one rubric, agrees with people."""

    reviews: int
    agreement: Interval | None

    @property
    def is_checked(self) -> bool:
        """Whether enough reviews show that it agrees with people more often than by chance."""
        found = self.agreement
        return self.reviews >= _FEWEST_REVIEWS and found is not None and found.low > _CHANCE

    @property
    def summary(self) -> str:
        """The same in sentences."""
        rule = (
            f"It counts as checked after {_FEWEST_REVIEWS} or more blind reviews, once the "
            f"interval of its agreement lies above {_CHANCE:.0%}."
        )
        if (found := self.agreement) is None:
            return f"No person has checked this judge. {rule}"
        figures = (
            f"In {counted(self.reviews, 'blind review')}, its agreement with people was "
            f"{found.estimate:.0%} (95% interval {found.low:.0%} to {found.high:.0%})."
        )
        return figures if self.is_checked else f"{figures} {rule}"


def judge_check(
    session: Session, agent_id: UUID, rubric: str | None, judge: str | None
) -> JudgeCheck:
    """Return the check of a judge's model with a rubric's text, for one agent."""
    rows = session.execute(
        select(ReviewedPair.scored, ReviewedPair.preference)
        .join(BlindReview)
        .join(Rubric)
        .where(Rubric.agent_id == agent_id, Rubric.text == rubric, Rubric.judge == judge)
        .where(ReviewedPair.number <= BlindReview.counted)
    ).all()
    found = stats.agreement([row.scored for row in rows], [row.preference for row in rows])
    return JudgeCheck(len(rows), found)


def is_judge_refuted(
    session: Session, agent_id: UUID, rubric: str | None, judge: str | None
) -> bool:
    """Return whether the last review to settle a gain that this judge had verified refuted it."""
    last_counted = (
        select(func.max(ReviewedPair.reviewed_at))
        .where(ReviewedPair.review_id == BlindReview.id, ReviewedPair.number <= BlindReview.counted)
        .scalar_subquery()
    )
    results = session.scalars(
        select(Improvement.review)
        .join(BlindReview, BlindReview.improvement_id == Improvement.id)
        .join(Rubric, Rubric.id == BlindReview.rubric_id)
        .where(Rubric.agent_id == agent_id, Rubric.text == rubric, Rubric.judge == judge)
        .where(BlindReview.was_verified)
        .order_by(last_counted.desc(), BlindReview.position.desc())
    )
    settling = (ReviewOutcome.CONFIRMED, ReviewOutcome.REFUTED)
    settled = (each.outcome for each in results if each and each.outcome in settling)
    return next(settled, None) is ReviewOutcome.REFUTED
