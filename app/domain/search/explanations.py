"""Says why a search found no finalist. It is the task's headline, and the start of its lesson."""

from collections.abc import Sequence

from app.core.text import counted, shorten
from app.domain.changes import Attempt, AttemptStatus
from app.domain.search.proposers import code_edits, reflection
from app.domain.search.state import SearchState

# The summary of the attempt that records an outage of the brain.
NO_PROPOSAL = "No proposal"
_BY_THE_BRAIN = (reflection.NAME, code_edits.NAME)
_UNUSABLE = (AttemptStatus.FAILED, AttemptStatus.REFUSED)
_SOLVED = {
    "reliability": ("answers {}", "Add cases that it fails on."),
    "latency": ("answers {} at once", ""),
    "cost": ("answers {} at no cost", ""),
}


def brain_outage(attempts: Sequence[Attempt]) -> str | None:
    """Return the headline for a search in which the brain was asked, and never answered."""
    asked = [attempt for attempt in attempts if attempt.proposer in _BY_THE_BRAIN]
    if not asked or any(attempt.summary != NO_PROPOSAL for attempt in asked):
        return None
    return (
        "Ratchet's model was unavailable throughout, so it proposed nothing. "
        f"{_sentence(asked[0].reason)} Run Go again when it answers."
    )


def why_none(state: SearchState, limit: str | None) -> str:
    """Return why there is no finalist. `limit` is the one that stopped the search, if any."""
    attempts = [attempt for attempt in state.attempts if attempt.summary != NO_PROPOSAL]
    measured = [attempt for attempt in attempts if attempt.validation_cases]
    if state.ranking:
        return (
            "The best candidate already failed verification on this holdout, and no new one came "
            f"close to it. {_advice(state, limit, 'Add cases, or give Ratchet a stronger model.')}"
        )
    if any(attempt.status is AttemptStatus.REFUSED for attempt in measured):
        return "Every candidate that beat the baseline failed the project's own checks."
    if state.is_solved:
        return _solved(state)
    if limit and not measured:
        return f"No search was affordable within {limit}. Raise it."
    if attempts and all(attempt.status in _UNUSABLE for attempt in attempts):
        return (
            f"No proposal could be tried, of {counted(len(attempts), 'attempt')}. The last: "
            f"{_sentence(attempts[-1].reason)}"
        )
    if not limit and measured and all(it.status is AttemptStatus.UNFINISHED for it in measured):
        return (
            f"No candidate could be compared with the baseline. {measured[-1].reason} Run Go again "
            "when the agent's model and the scorer answer."
        )
    intact = " with its quality intact" if state.objective.guards_quality else ""
    none = "The one attempt did not" if len(attempts) == 1 else f"None of {len(attempts)} attempts"
    advice = _advice(state, limit, "More calls, or a stronger model for Ratchet, may find one.")
    return (
        f"{none} beat the baseline{intact} on {_validation(state)}, so the holdout was not used. "
        f"{advice}"
    )


def _solved(state: SearchState) -> str:
    usual = ("gets {} right", "Add cases that it gets wrong.")
    does, advice = _SOLVED.get(state.objective.goal.name, usual)
    known = sum(state.objective.value(each) is not None for each in state.baseline.validation)
    cases = "every validation case"
    if _is_sample(state):
        cases, advice = _validation(state), "Raise the limits to try the others too."
    if known < len(state.baseline.validation):
        cases = f"the {known} that could be measured, of {_validation(state)},"
    return f"The agent already {does.format(cases).rstrip(',')}. {advice}".rstrip()


def _advice(state: SearchState, limit: str | None, usual: str) -> str:
    if outages := [attempt for attempt in state.attempts if attempt.summary == NO_PROPOSAL]:
        return f"Ratchet's model failed during the search. {_sentence(outages[-1].reason)}"
    return f"The search stopped at {limit}. Raise it." if limit else usual


def _validation(state: SearchState) -> str:
    count, total = len(state.cases.validation), state.cases.validation_total
    if _is_sample(state):
        return f"a sample of {count:,} of the {total:,} validation cases"
    return counted(count, "validation case")


def _is_sample(state: SearchState) -> bool:
    return len(state.cases.validation) < state.cases.validation_total


def _sentence(reason: str) -> str:
    return shorten(reason.partition("\n")[0], 400).rstrip(".") + "."
