"""When a candidate has lost on validation. Each function gives the reason, or None."""

from statistics import fmean

from app.domain.search.candidates import Candidate
from app.domain.search.objective import Objective
from app.stats import clearly_behind
from schemas.verdicts import QualityBasis

_RACE_FROM = 12
_LOOK_EVERY = 4


def why_stop(
    objective: Objective, candidate: Candidate, leader: Candidate, baseline: Candidate
) -> str | None:
    if len(candidate.validation) < _RACE_FROM or len(candidate.validation) % _LOOK_EVERY:
        return None
    if clearly_behind(objective.gains(leader.validation, candidate.validation)):
        return "It fell clearly behind, and was stopped early."
    changes = _quality_changes(objective, candidate, baseline)
    if clearly_behind([change + objective.margin / 2 for change in changes]):
        return _harm(objective, changes)
    return None


def why_lost(objective: Objective, candidate: Candidate, baseline: Candidate) -> str | None:
    effect = objective.effect(baseline.validation, candidate.validation)
    # An amount never ties, so half of the candidates that change nothing would pass a bar of 0.
    if effect <= (objective.min_effect / 2 if objective.goal.is_amount else 0):
        return "It did not beat the baseline."
    changes = _quality_changes(objective, candidate, baseline)
    # The holdout's bound lies well below the mean, so half the margin is all that can pass there.
    if changes and fmean(changes) < -objective.margin / 2:
        return _harm(objective, changes)
    parent = candidate.parent
    # Otherwise a worthless edit could win by one lucky case, and ride on its parent's gain.
    if parent and parent.attempt:
        losses = [-gain for gain in objective.gains(parent.validation, candidate.validation)]
        if not clearly_behind(losses):
            return f"It added nothing clear to attempt {parent.attempt.number}."
    return None


def _quality_changes(
    objective: Objective, candidate: Candidate, baseline: Candidate
) -> list[float]:
    if not objective.guards_quality or objective.margin >= 1:
        return []
    return objective.quality_changes(baseline.validation, candidate.validation)


def _harm(objective: Objective, changes: list[float]) -> str:
    if objective.basis is QualityBasis.SAME_ANSWERS:
        return f"It changed {-fmean(changes):.0%} of the answers, and nothing can score those."
    return f"It lost {-100 * fmean(changes):.0f} points of quality."
