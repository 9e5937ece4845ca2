"""Shares a task's limits between search and verification, and forecasts time and cost."""

from dataclasses import dataclass
from itertools import count
from math import ceil, isfinite
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.evaluation import PREFLIGHT_CALLS
from app.domain.execution import Ending, RolloutRow
from app.domain.tasks import CallKind, TaskRun

MOST_FINALISTS = 3
_RETRY_ALLOWANCE = 1.05
_FEWEST_HOLDOUT = 20
_FEWEST_VALIDATION = 10
_AMPLE_VALIDATION = 80
# Candidates have longer prompts than the baseline, and the brain is paid from the same limit.
_COST_MARGIN = 1.3


@dataclass(frozen=True)
class Plan:
    """How many cases, finalists and calls a search and its verification get."""

    validation_cases: int
    holdout_cases: int
    finalists: int
    search_calls: int
    repeats: int = 1

    @property
    def validation_calls(self) -> int:
        """The calls that one revision takes on validation."""
        return self.validation_cases * self.repeats

    def verification_calls(self, finalists: int) -> int:
        """Return the calls that verifying so many finalists takes."""
        return _verification_runs(self.holdout_cases, finalists) * self.repeats


def make_plan(
    max_calls: int, validation: int, holdout: int, repeats: int = 1, spent: int = PREFLIGHT_CALLS
) -> Plan | None:
    """Share a limit on calls, serving verification first.

    Returns None when the limit does not pay for the baseline, one candidate and its verification.
    """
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
    """Return how many validation cases a search of so many runs should use."""
    return min(available, max(_FEWEST_VALIDATION, search_runs // 6))


def least_calls(
    validation: int, holdout: int, repeats: int = 1, spent: int = PREFLIGHT_CALLS
) -> int:
    """Return the lowest limit on calls for which there is a plan."""
    return next(
        calls for calls in count(spent) if make_plan(calls, validation, holdout, repeats, spent)
    )


def _verification_runs(holdout_cases: int, finalists: int) -> int:
    return ceil(holdout_cases * (1 + finalists) * _RETRY_ALLOWANCE)


@dataclass(frozen=True)
class Forecast:
    """The means of a run of the baseline, and how many runs the task's limits pay for."""

    max_calls: int
    # The limit that sets that number, such as "the limit of $10".
    limit: str
    is_limited_by_cost: bool
    usd_a_run: float | None
    seconds_a_run: float | None

    def usd_for(self, calls: int) -> float:
        """Return the money to set aside for so many calls."""
        return calls * (self.usd_a_run or 0) * _COST_MARGIN


def forecast(task: TaskRun[Any], revision: str, calls_spent: int) -> Forecast:
    """Forecast from the baseline's runs. It is a step, so a resumed search keeps its plan."""

    def make(session: Session) -> Forecast:
        answered = (
            RolloutRow.task_id == task.id,
            RolloutRow.revision == revision,
            RolloutRow.ending == Ending.ANSWERED,
        )
        median = func.percentile_cont(0.5).within_group(RolloutRow.latency_ms)
        cost, latency_ms = session.execute(
            select(func.avg(RolloutRow.cost_usd), median).where(*answered)
        ).one()
        budget = task.budget
        calls, usd = budget.limits.max_calls or 0, budget.usd_a_case
        limit = f"the limit of {calls:,} calls"
        paid_for = budget.usd_left / (_COST_MARGIN * usd) if usd else float("inf")
        if is_limited := isfinite(paid_for) and calls_spent + paid_for < calls:
            calls, limit = calls_spent + max(int(paid_for), 0), str(budget.cost_spent())
        # The dearest run, with its judging, is what the budget sets aside for each.
        usd_a_run = usd if usd or cost is not None else None
        return Forecast(calls, limit, is_limited, usd_a_run, latency_ms and latency_ms / 1000)

    return task.step("forecast", make, Forecast)


def describe_forecast(task: TaskRun[Any], found: Forecast, calls: int) -> str:
    """Return the expected time and cost of so many more runs, for the task's owner."""
    text = f"Go plans up to {counted(calls, 'more run')} of the agent"
    if found.seconds_a_run is not None:
        minutes = calls * found.seconds_a_run / task.budget.expected_concurrency / 60
        took = "under a minute" if minutes < 1 else f"about {counted(round(minutes), 'minute')}"
        text += f", which at the pace of its first runs take {took}"
    limit = task.budget.limits.max_cost_usd
    if found.usd_a_run is not None:
        text += f" and cost about ${calls * found.usd_a_run:,.2f}."
        text += " Ratchet's model adds to that, and each candidate takes time to start."
        return text + (f" The limit on all spend is ${limit:g}." if limit else "")
    return f"{text}. {unpriced_note(task) or 'Their cost is unknown.'}"


def unpriced_note(task: TaskRun[Any]) -> str | None:
    """Return a sentence on the agent's spend that the limit on cost does not cover, if any."""
    spend = task.budget.spend[CallKind.AGENT]
    if not spend.unpriced_calls:
        return None
    if spend.tokens is None and spend.cost_usd is None:
        return (
            "Ratchet saw no usage of a model by the agent, which reported no cost either, so "
            "its cost is unknown."
        )
    return (
        "Some of the agent's requests have no known price, so the limit on cost does not cover "
        f"them. {NextStep.SET_MODEL_PRICE.link('State the price of their model')}."
    )
