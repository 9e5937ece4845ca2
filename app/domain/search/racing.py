"""The rules of a race on validation: when it looks at its results, and who stops or loses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from app.domain.changes import Attempt, CodeEdit, Files, Prompts, Swap
from app.domain.execution import Rollout
from app.domain.search.objective import Objective
from app.stats import clearly_behind
from schemas.verdicts import QualityBasis

# A race looks at its results after so many cases, and then each time that they have doubled.
# All runs up to a look are made side by side, and none beyond it, so none is paid for in vain.
_FIRST_LOOK = 12


@dataclass(eq=False)
class Candidate:
    """The agent with one change, and its results on validation so far."""

    revision: str
    files: Files
    prompts: Prompts
    # What its files hold beside new prompts.
    changes: Sequence[Swap | CodeEdit] = ()
    attempt: Attempt | None = None
    validation: list[Rollout] = field(default_factory=list)
    # The candidate whose change this one adds to.
    parent: "Candidate | None" = None


def next_look(cases_run: int, skips_one: bool) -> int:
    """Return after how many cases a race looks at its results again."""
    look = _FIRST_LOOK
    while look <= cases_run:
        look *= 2
    return 2 * look if skips_one else look


def is_level_or_ahead(
    objective: Objective, candidate: Candidate, rival: Candidate, baseline: Candidate
) -> bool:
    """Return whether a candidate trails in nothing so far, so that a look would seldom stop it."""
    gains = objective.gains(rival.validation, candidate.validation)
    return sum(gains) >= 0 and sum(_quality_changes(objective, candidate, baseline)) >= 0


def why_stop(
    objective: Objective, candidate: Candidate, rivals: Sequence[Candidate], baseline: Candidate
) -> str | None:
    """Return why a candidate's race should stop early, if it should."""
    # One that buys its lead with quality will lose, and must not put out the others first.
    sound = (it for it in rivals if not _is_harmful(objective, it, baseline))
    if any(clearly_behind(objective.gains(it.validation, candidate.validation)) for it in sound):
        return "It fell clearly behind, and was stopped early."
    changes = _quality_changes(objective, candidate, baseline)
    if clearly_behind([change + objective.margin / 2 for change in changes]):
        return _harm(objective, changes)
    return None


def why_lost(objective: Objective, candidate: Candidate, baseline: Candidate) -> str | None:
    """Return why a candidate that finished its race has lost, if it has."""
    effect = objective.effect(baseline.validation, candidate.validation)
    # An amount never ties, so half of the candidates that change nothing would pass a bar of 0.
    if effect <= (objective.min_effect / 2 if objective.goal.is_amount else 0):
        return "It did not beat the baseline."
    if _is_harmful(objective, candidate, baseline):
        return _harm(objective, _quality_changes(objective, candidate, baseline))
    parent = candidate.parent
    # Otherwise a worthless edit could win by one lucky case, and ride on its parent's gain.
    if parent and parent.attempt:
        losses = [-gain for gain in objective.gains(parent.validation, candidate.validation)]
        if not clearly_behind(losses):
            return f"It added nothing clear to attempt {parent.attempt.number}."
    return None


def _is_harmful(objective: Objective, candidate: Candidate, baseline: Candidate) -> bool:
    changes = _quality_changes(objective, candidate, baseline)
    # The holdout's bound lies well below the mean, so half the margin is all that can pass there.
    return bool(changes) and fmean(changes) < -objective.margin / 2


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
