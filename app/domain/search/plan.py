"""Shares a limit on calls between search and verification. Verification is served first."""

from dataclasses import dataclass
from math import ceil

from app.domain.evaluation.preflight import PREFLIGHT_CALLS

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

    def verification_calls(self, finalists: int) -> int:
        return _verification_calls(self.holdout_cases, finalists)


def make_plan(max_calls: int, validation: int, holdout: int) -> Plan | None:
    """None when the limit does not pay for the baseline, one candidate and its verification."""
    spare = max_calls - PREFLIGHT_CALLS
    least_search = 2 * min(validation, _FEWEST_VALIDATION)
    # A large holdout is sampled, rather than left to crowd out the search.
    for_verification = spare - max(least_search, spare // 4)
    holdout_cases = min(holdout, int(for_verification / (2 * _RETRY_ALLOWANCE)))
    if holdout_cases < min(holdout, _FEWEST_HOLDOUT):
        return None
    ample_search = 5 * min(validation, _AMPLE_VALIDATION)
    finalists = max(
        count
        for count in range(1, MOST_FINALISTS + 1)
        if count == 1 or spare - _verification_calls(holdout_cases, count) >= ample_search
    )
    search_calls = spare - _verification_calls(holdout_cases, finalists)
    validation_cases = min(validation, max(_FEWEST_VALIDATION, search_calls // 6))
    return Plan(validation_cases, holdout_cases, finalists, search_calls)


def least_calls(validation: int, holdout: int) -> int:
    return next(calls for calls in range(1000) if make_plan(calls, validation, holdout))


def _verification_calls(holdout_cases: int, finalists: int) -> int:
    return ceil(holdout_cases * (1 + finalists) * _RETRY_ALLOWANCE)
