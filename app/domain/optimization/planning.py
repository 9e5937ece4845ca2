"""Decides what a Go aims at, and how it divides its limits between search and verification."""

from dataclasses import replace

from app.config import AgentConfig
from app.core.next_steps import NextStep
from app.domain.agents import Agent
from app.domain.changes import fewest_units
from app.domain.datasets import Dataset, Split
from app.domain.drafting import PreparedGo, Unmeasurable
from app.domain.evaluation import (
    PREFLIGHT_CALLS,
    label_scorer,
)
from app.domain.search import (
    CUSTOM,
    GOALS,
    Forecast,
    Objective,
    Plan,
    describe_forecast,
    forecast,
    least_calls,
    make_plan,
)
from app.domain.tasks import TaskRun
from schemas.verdicts import QualityBasis


class Unaffordable(Exception):
    """The task's limits do not pay for a search. The message says what to raise."""


def require_affordable(task: TaskRun, dataset: Dataset) -> None:
    """Stop the preparation, before the agent runs, if the limit on calls allows no search."""
    if not make_plan(task.budget.limits.max_calls or 0, *_sizes(dataset), 1, PREFLIGHT_CALLS):
        raise Unmeasurable(_unaffordable(task, least_calls(*_sizes(dataset))))


def objective_of(go: PreparedGo) -> Objective:
    """Return the goal with its thresholds, and with the measure that guards quality."""
    goal = GOALS[go.options.goal]
    if goal.field == "latency_ms":
        go.evaluation.measure_latency()
    objective = Objective(
        goal,
        go.options.min_effect,
        go.options.quality_margin,
        rests_on_a_model=go.evaluation.has_judge or go.dataset.model_labelled > 0,
    )
    if goal is not CUSTOM:
        has_scorer = go.evaluation.has_scorer
        return objective if has_scorer else replace(objective, basis=QualityBasis.SAME_ANSWERS)
    if not go.dataset.is_labelled:
        return replace(objective, basis=QualityBasis.CRASHES)
    # The evaluator has the goal's scorer, and the agent has the one that means quality.
    own = go.task.step(
        "own scorer",
        lambda session: Agent.get(session, go.options.agent_id).config or AgentConfig(),
        AgentConfig,
    )
    return replace(objective, quality_scorer=label_scorer(own))


def plan_search(go: PreparedGo, objective: Objective) -> Plan:
    """Divide the runs that the limits pay for, and announce their cost. Raises Unaffordable."""
    task = go.task
    sizes = (*_sizes(go.dataset), go.evaluation.calls_per_case, go.calls_spent)
    expected = forecast(task, go.source.base.revision, go.calls_spent)
    if not (plan := make_plan(expected.max_calls, *sizes)):
        raise Unaffordable(_unaffordable(task, least_calls(*sizes), expected))
    calls = plan.search_calls + plan.verification_calls(plan.finalists)
    text = describe_forecast(task, expected, calls)
    if plan.holdout_cases < (holdout := go.dataset.split_counts[Split.HOLDOUT]):
        text += (
            f" {expected.limit.capitalize()} pays for {plan.holdout_cases} of the {holdout:,} "
            "holdout cases. Raise it to use them all."
        )
    task.announce("forecast", text)
    go.notes.extend(_caveats(plan, objective))
    return plan


def _sizes(dataset: Dataset) -> tuple[int, int]:
    return dataset.split_counts[Split.VALIDATION], dataset.split_counts[Split.HOLDOUT]


def _unaffordable(task: TaskRun, least: int, expected: Forecast | None = None) -> str:
    if expected and expected.is_limited_by_cost:
        more = NextStep.SET_GO_OPTION.link("Raise the limit on spend", field="limits.max_cost_usd")
        return (
            f"No search was affordable within {expected.limit}, so none was made. The baseline, "
            f"one candidate and its verification take {least} runs, for about "
            f"${expected.usd_for(least):,.2f}. {more}."
        )
    return (
        f"No search was affordable within the limit of {task.budget.limits.max_calls} calls, so "
        f"none was made. The baseline, one candidate and its verification take {least}."
    )


def _caveats(plan: Plan, objective: Objective) -> list[str]:
    notes = []
    if objective.guards_quality and plan.holdout_cases < (least := fewest_units(objective.margin)):
        notes.append(
            f"To show that unchanged quality is within {100 * objective.margin:g} points takes "
            f"{least} holdout cases, and there are {plan.holdout_cases}. Add cases, or "
            f"{NextStep.SET_GO_OPTION.link('allow a larger loss', field='quality_margin')}."
        )
    return notes
