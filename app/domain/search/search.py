"""The search: baseline, proposers, and the choice of finalists."""

from dataclasses import dataclass

from app.core.text import counted
from app.domain.search.arena import Arena, Candidate
from app.domain.search.models import AttemptStatus
from app.domain.search.plan import Plan
from app.domain.search.proposers import demonstrations, reflection
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.metered_brain import MeteredBrain
from app.stats.paired import clearly_behind

_DEMONSTRATIONS_SHARE = 0.55


@dataclass(frozen=True)
class Findings:
    # Ids of attempts, best on validation first.
    finalists: list[str]
    why_none: str | None
    notes: list[str]


def search(arena: Arena, brain: MeteredBrain | None, plan: Plan, details: str | None) -> Findings:
    limit = None
    # A candidate that is begun should be able to finish its race.
    last_start = plan.search_calls - plan.validation_cases + 1
    try:
        with arena.run.budget.holding_back(plan.verification_calls(1)):
            arena.measure_baseline()
            share = int(plan.search_calls * _DEMONSTRATIONS_SHARE) if brain else last_start
            demonstrations.propose(arena, min(share, last_start))
            if brain:
                reflection.propose(arena, brain, last_start, details)
    except BudgetSpent as spent:
        limit = str(spent)
        arena.notes.append(f"The search stopped at {limit}, of which verification has a share.")
    finalists = _choose_finalists(arena, plan)
    return Findings(
        [str(finalist.attempt.id) for finalist in finalists if finalist.attempt],
        None if finalists else _why_none(arena, limit),
        arena.notes,
    )


def _choose_finalists(arena: Arena, plan: Plan) -> list[Candidate]:
    """Each further finalist costs calls and weakens the test, so clear losers stay out."""
    finalists: list[Candidate] = []
    for candidate in arena.ranking:
        if finalists:
            dearer = plan.verification_calls(len(finalists) + 1)
            if len(finalists) == plan.finalists or arena.run.budget.shortfall(dearer):
                break
            if clearly_behind(candidate.differences(finalists[0])):
                continue
        if failure := arena.bench.failed_check(candidate.revision):
            arena.settle(candidate, AttemptStatus.REFUSED, f"The project's check {failure}")
        else:
            arena.settle(candidate, AttemptStatus.FINALIST, "It was among the best on validation.")
            finalists.append(candidate)
    return finalists


def _why_none(arena: Arena, limit: str | None) -> str:
    if arena.ranking:
        return "Every candidate that beat the baseline failed the project's own checks."
    if arena.is_solved:
        return "The agent already gets every validation case right. Add cases that it gets wrong."
    if limit and not any(attempt.validation_cases for attempt in arena.attempts):
        return f"No search was affordable within {limit}. Raise it."
    return (
        f"None of {counted(len(arena.attempts), 'attempt')} beat the baseline on "
        f"{counted(len(arena.cases.validation), 'validation case')}, so the holdout stayed sealed. "
        "A stronger brain (RATCHET_MODEL) or more calls may find one."
    )
