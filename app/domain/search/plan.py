"""Shares a limit on calls between search and verification. Verification is served first."""

from dataclasses import dataclass
from itertools import count
from math import ceil

from app.domain.evaluation import PREFLIGHT_CALLS

MOST_FINALISTS = 3
_RETRY_ALLOWANCE = 1.05
_FEWEST_HOLDOUT = 20
_FEWEST_VALIDATION = 10
_AMPLE_VALIDATION = 80


@dataclass(frozen=True)
class Plan:
    validation_cases: int
    holdout_cases: int
    finalists: int
    search_calls: int
    repeats: int = 1

    @property
    def validation_calls(self) -> int:
        return self.validation_cases * self.repeats

    def verification_calls(self, finalists: int) -> int:
        return _verification_runs(self.holdout_cases, finalists) * self.repeats


def make_plan(
    max_calls: int, validation: int, holdout: int, repeats: int = 1, spent: int = PREFLIGHT_CALLS
) -> Plan | None:
    """None when the limit does not pay for the baseline, one candidate and its verification."""
    # In runs: one revision on one case, with all its repeats.
    spare = (max_calls - spent) // repeats
    least_search = 2 * min(validation, _FEWEST_VALIDATION)
    # A large holdout is sampled, rather than left to crowd out the search.
    for_verification = spare - max(least_search, spare // 4)
    holdout_cases = min(holdout, int(for_verification / (2 * _RETRY_ALLOWANCE)))
    if holdout_cases < min(holdout, _FEWEST_HOLDOUT):
        return None
    ample_search = 5 * min(validation, _AMPLE_VALIDATION)
    finalists = max(
        number
        for number in range(1, MOST_FINALISTS + 1)
        if number == 1 or spare - _verification_runs(holdout_cases, number) >= ample_search
    )
    search_runs = spare - _verification_runs(holdout_cases, finalists)
    validation_cases = validation_for(search_runs, validation)
    return Plan(validation_cases, holdout_cases, finalists, search_runs * repeats, repeats)


def validation_for(search_runs: int, available: int) -> int:
    return min(available, max(_FEWEST_VALIDATION, search_runs // 6))


def least_calls(
    validation: int, holdout: int, repeats: int = 1, spent: int = PREFLIGHT_CALLS
) -> int:
    return next(
        calls for calls in count(spent) if make_plan(calls, validation, holdout, repeats, spent)
    )


def _verification_runs(holdout_cases: int, finalists: int) -> int:
    return ceil(holdout_cases * (1 + finalists) * _RETRY_ALLOWANCE)
