"""The search: measure the baseline, run each proposer, and choose the finalists."""

from dataclasses import dataclass

from app.core.next_steps import NextStep
from app.domain.changes import AttemptStatus
from app.domain.search.baseline_checks import baseline_doubt
from app.domain.search.explanations import brain_outage, why_none
from app.domain.search.objective import GOALS
from app.domain.search.plan import Plan
from app.domain.search.problem import ProposerContext, SearchBudget
from app.domain.search.proposers import code_edits, contenders, demonstrations, reflection, swaps
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.domain.search.turns import Proposer, Turns
from app.domain.tasks import BudgetSpent
from app.stats import clearly_behind

_NOT_CONFIRMED = (
    "Go made no search, since a person said that the scorer or the expected answers are wrong. "
    "Correct them, "
    "and run it again."
)


PROPOSERS = (
    Proposer(
        swaps.NAME,
        swaps.propose,
        lambda _, context: context.swaps,
        # The user asked for these, so they may take most of the calls.
        {"quality": 12, "reliability": 12, "latency": 30, "cost": 30, "custom": 12},
    ),
    Proposer(
        demonstrations.NAME,
        demonstrations.propose,
        lambda state, context: (context.has_examples or context.has_good_runs) and state.slots,
        # Examples lengthen the prompt, which costs time and money.
        {"quality": 5, "reliability": 2, "custom": 3},
    ),
    Proposer(
        "earlier searches",
        contenders.propose,
        lambda state, _: state.earlier.contenders,
        dict.fromkeys(GOALS, 0),
    ),
    Proposer(
        reflection.NAME,
        reflection.propose,
        lambda state, context: context.brain and state.slots,
        {"quality": 4, "reliability": 2, "latency": 4, "cost": 5, "custom": 5},
    ),
    Proposer(
        code_edits.NAME,
        code_edits.propose,
        lambda _, context: (
            context.workspace and not context.workspace.environment.config.is_prompt_only
        ),
        {"quality": 1.5, "reliability": 6, "latency": 5, "cost": 4, "custom": 2},
    ),
)


@dataclass(frozen=True)
class SearchResult:
    """The result of a search: its finalists, or why there are none."""

    # Ids of attempts, best on validation first.
    finalists: list[str]
    why_none: str | None
    notes: list[str]
    # Set when the brain was unavailable throughout.
    outage: str | None = None
    # False when no search was made, which says nothing of what might help.
    has_searched: bool = True


def run_search(
    state: SearchState, context: ProposerContext, plan: Plan, budget: SearchBudget
) -> SearchResult:
    """Measure the baseline, let the proposers take turns, and choose the finalists."""
    goal, limit = state.objective.goal.name, None
    proposers = [
        each for each in PROPOSERS if goal in each.weights and each.can_run(state, context)
    ]
    if not proposers:
        reason = (
            f"Ratchet has no way to improve this agent's {goal}. "
            f"{NextStep.CHOOSE_MODEL.link('Choose a model')}, "
            "or list values to try under `swaps` in ratchet.toml."
        )
        return SearchResult([], reason, [], has_searched=False)
    turns = Turns(state, context, proposers)
    try:
        with budget.holding_back(plan.verification_calls(1)):
            state.measure_baseline()
            if (doubt := baseline_doubt(state, context.compares_text)) and not context.confirm(
                doubt
            ):
                return SearchResult([], _NOT_CONFIRMED, [], has_searched=False)
            # A candidate that is begun should be able to finish its race.
            turns.run(plan.search_calls - plan.validation_calls + 1)
    except BudgetSpent as spent:
        limit = str(spent)
        state.notes.append(f"The search stopped at {limit}, of which verification has a share.")
    untried = _describe_untried([] if limit or state.is_solved else turns.left_out, context)
    state.notes.extend(untried)
    finalists = _choose_finalists(state, plan, budget)
    return SearchResult(
        [str(finalist.attempt.id) for finalist in finalists if finalist.attempt],
        None if finalists else " ".join([why_none(state, limit), *untried]),
        state.notes,
        brain_outage(state.attempts),
    )


def _describe_untried(left_out: list[Proposer], context: ProposerContext) -> list[str]:
    """Return a sentence on the proposers for which no calls were left, if there are any."""
    names = [
        each.name
        for each in left_out
        if any(each.weights.values())
        and (each.name != code_edits.NAME or code_edits.has_code(context.workspace))
    ]
    listed = " or ".join(names)
    return [f"No calls were left to try {listed}. Raise the limits for that."] if names else []


def _choose_finalists(state: SearchState, plan: Plan, budget: SearchBudget) -> list[Candidate]:
    """Return the best contenders. Each one more costs calls and weakens the test."""
    finalists: list[Candidate] = []
    for candidate in state.ranking:
        if candidate.revision in state.earlier.unproven:
            reason = "It already failed verification in an earlier search, and was not run."
            state.settle(candidate, AttemptStatus.SKIPPED, reason)
            continue
        calls_needed = plan.verification_calls(len(finalists) + 1)
        if finalists and (len(finalists) == plan.finalists or budget.shortfall(calls_needed)):
            continue
        if not clearly_behind(state.objective.gains(state.leader.validation, candidate.validation)):
            state.settle(candidate, AttemptStatus.FINALIST, "It was among the best on validation.")
            finalists.append(candidate)
    return finalists
