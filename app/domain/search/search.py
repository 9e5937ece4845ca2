"""The search: measure the baseline, run each proposer, and choose the finalists."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import ceil

from app.core.errors import Unavailable
from app.domain.changes import AttemptStatus
from app.domain.search.baseline_checks import baseline_doubt
from app.domain.search.explanations import NO_PROPOSAL, brain_outage, why_none
from app.domain.search.objective import GOALS
from app.domain.search.plan import Plan
from app.domain.search.proposers import code_edits, contenders, demonstrations, reflection, swaps
from app.domain.search.state import Candidate, ProposerContext, SearchBudget, SearchState
from app.domain.tasks import BudgetSpent
from app.stats import clearly_behind

_NOT_CONFIRMED = (
    "Go made no search, since a person said that the scorer or the labels are wrong. Correct them, "
    "and run it again."
)


@dataclass(frozen=True)
class Proposer:
    name: str
    propose: Callable[[SearchState, ProposerContext], None]
    can_run: Callable[[SearchState, ProposerContext], object]
    # Its weight in the sharing of calls, by goal. What it leaves goes to those after it.
    weights: Mapping[str, float]


PROPOSERS = (
    Proposer(
        swaps.NAME,
        swaps.propose,
        lambda _, turn: turn.swaps,
        # The user asked for these, so they may take most of the calls.
        {"quality": 12, "reliability": 12, "latency": 30, "cost": 30, "custom": 12},
    ),
    Proposer(
        demonstrations.NAME,
        demonstrations.propose,
        lambda arena, turn: turn.has_examples and arena.slots,
        # Examples lengthen the prompt, which costs time and money.
        {"quality": 5, "reliability": 2, "custom": 3},
    ),
    Proposer(
        "earlier searches",
        contenders.propose,
        lambda arena, _: arena.earlier.contenders,
        dict.fromkeys(GOALS, 0),
    ),
    Proposer(
        reflection.NAME,
        reflection.propose,
        lambda arena, turn: turn.brain and arena.slots,
        {"quality": 4, "reliability": 2, "latency": 4, "cost": 5, "custom": 5},
    ),
    Proposer(
        code_edits.NAME,
        code_edits.propose,
        lambda _, turn: turn.workspace and not turn.workspace.environment.config.is_prompt_only,
        {"quality": 1.5, "reliability": 6, "latency": 5, "cost": 4, "custom": 2},
    ),
)


@dataclass(frozen=True)
class Findings:
    # Ids of attempts, best on validation first.
    finalists: list[str]
    why_none: str | None
    notes: list[str]
    # Set when the brain was unavailable throughout.
    outage: str | None = None
    # False when no search was made, which says nothing of what might help.
    has_searched: bool = True


def search(arena: SearchState, turn: ProposerContext, plan: Plan, budget: SearchBudget) -> Findings:
    goal, limit = arena.objective.goal.name, None
    proposers = [each for each in PROPOSERS if goal in each.weights and each.can_run(arena, turn)]
    if not proposers:
        reason = (
            f"Ratchet has no way to improve this agent's {goal}. Choose a model under Settings "
            "or in RATCHET_MODEL, or list values to try under `swaps` in ratchet.toml."
        )
        return Findings([], reason, [], has_searched=False)
    # A candidate that is begun should be able to finish its race.
    last_start = plan.search_calls - plan.validation_calls + 1
    try:
        with budget.holding_back(plan.verification_calls(1)):
            arena.measure_baseline()
            if (doubt := baseline_doubt(arena, turn.compares_text)) and not turn.confirm(doubt):
                return Findings([], _NOT_CONFIRMED, [], has_searched=False)
            for index, proposer in enumerate(proposers):
                if arena.is_solved or arena.calls >= last_start:
                    continue
                weights = [each.weights[goal] for each in proposers[index:]]
                share = (last_start - arena.calls) * weights[0] / (sum(weights) or 1)
                try:
                    proposer.propose(arena, replace(turn, until_calls=arena.calls + ceil(share)))
                except Unavailable as error:
                    arena.record(proposer.name, NO_PROPOSAL, AttemptStatus.FAILED, str(error))
                    arena.notes.append(f"{proposer.name.capitalize()} stopped early. {error}")
    except BudgetSpent as spent:
        limit = str(spent)
        arena.notes.append(f"The search stopped at {limit}, of which verification has a share.")
    finalists = _choose_finalists(arena, plan, budget)
    return Findings(
        [str(finalist.attempt.id) for finalist in finalists if finalist.attempt],
        None if finalists else why_none(arena, limit),
        arena.notes,
        brain_outage(arena.attempts),
    )


def _choose_finalists(arena: SearchState, plan: Plan, budget: SearchBudget) -> list[Candidate]:
    """Each further finalist costs calls and weakens the test, so clear losers stay out."""
    finalists: list[Candidate] = []
    for candidate in arena.ranking:
        if candidate.revision in arena.earlier.unproven:
            reason = "It already failed verification in an earlier search, and was not run."
            arena.settle(candidate, AttemptStatus.SKIPPED, reason)
            continue
        dearer = plan.verification_calls(len(finalists) + 1)
        if finalists and (len(finalists) == plan.finalists or budget.shortfall(dearer)):
            continue
        if not clearly_behind(arena.objective.gains(arena.leader.validation, candidate.validation)):
            arena.settle(candidate, AttemptStatus.FINALIST, "It was among the best on validation.")
            finalists.append(candidate)
    return finalists
