"""Go: prepares the measurement, takes a baseline, searches, and verifies on the holdout."""

from dataclasses import replace
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.domain.agents import Agent
from app.domain.changes import Attempt, fewest_units
from app.domain.datasets import Dataset, Split, cases_of
from app.domain.drafting import PreparedGo, Unmeasurable, prepare
from app.domain.evaluation import PREFLIGHT_CALLS
from app.domain.execution import announce_missing_sandbox
from app.domain.improvements import (
    Improvement,
    basis_of,
    count_use,
    describe_basis,
    describe_samples,
    verify,
    write_lessons,
)
from app.domain.search import (
    GOALS,
    Findings,
    Forecast,
    Objective,
    Plan,
    attempts_of,
    described,
    forecast,
    least_calls,
    make_plan,
    unpriced_note,
)
from app.domain.tasks import BudgetSpent, GoInput, TaskRun
from schemas.task_results import GoOutcome, GoResult, GoVerdict
from schemas.verdicts import VerdictBasis
from workers.workflows.searching import find_finalists, objective_of

_FRESH_CASES_DUE_AT = 3


def run(task: TaskRun[GoInput]) -> GoResult:
    sandbox_notes = announce_missing_sandbox(task)
    try:
        with prepare(task, partial(_require_affordable, task)) as go:
            go.notes += sandbox_notes
            outcome = _improve(task, go)
    except Unmeasurable as stop:
        return GoResult(
            GoOutcome.NOT_VERIFIED,
            str(stop),
            goal=task.input.goal,
            dataset_id=stop.dataset_id,
            notes=stop.notes,
        )
    # An agent that calls no model, under the default limit, needs no such note.
    is_due = task.budget.tokens is not None or not task.budget.cost_limit_is_default
    if is_due and (note := unpriced_note(task)):
        go.notes.append(note)
    return GoResult(
        **vars(replace(outcome, reason=go.evaluation.environment.qualified(outcome.reason))),
        goal=task.input.goal,
        dataset_id=go.dataset.id,
        evaluator_id=go.evaluator.id,
        drafted=go.drafted,
        application_was_run=not go.evaluation.environment.config.is_prompt_only,
        model_labelled=go.dataset.model_labelled,
        basis=_basis(go),
        notes=go.notes,
    )


def _improve(task: TaskRun, go: PreparedGo) -> GoVerdict:
    objective = objective_of(task, go)
    sizes = (*_sizes(go.dataset), go.evaluation.calls_per_case, go.calls_spent)
    expected = forecast(task, go.evaluation.source.base.revision, go.calls_spent)
    if not (plan := make_plan(expected.max_calls, *sizes)):
        return GoVerdict(GoOutcome.NOT_VERIFIED, _unaffordable(task, least_calls(*sizes), expected))
    calls = plan.search_calls + plan.verification_calls(plan.finalists)
    task.announce("forecast", described(task, expected, calls))
    go.notes += _caveats(go, plan, objective, expected)
    try:
        found = find_finalists(task, go, objective, plan)
    except BudgetSpent as limit:
        return GoVerdict(
            GoOutcome.NOT_VERIFIED, f"No search was affordable within {limit}. Raise it."
        )
    go.notes += found.notes
    if found.finalists:
        outcome = _verify(task, go, objective, plan, found)
    else:
        outcome = GoVerdict(
            GoOutcome.NOT_VERIFIED, f"{found.outage or found.why_none} {_grounds(go)}"
        )
    # A search without the brain's proposals says nothing of what else might help.
    if outcome.outcome is GoOutcome.VERIFIED or (found.has_searched and not found.outage):
        task.step("lessons", partial(_write_lessons, task, go, found))
    return outcome


def _basis(go: PreparedGo) -> VerdictBasis:
    return basis_of(go.dataset, go.evaluation.has_judge, go.evaluation.has_scorer)


def _grounds(go: PreparedGo) -> str:
    return describe_basis(_basis(go), go.evaluation.environment.config, go.dataset)


def _require_affordable(task: TaskRun, dataset: Dataset) -> None:
    if not make_plan(task.budget.limits.max_calls or 0, *_sizes(dataset), 1, PREFLIGHT_CALLS):
        raise Unmeasurable(_unaffordable(task, least_calls(*_sizes(dataset))))


def _sizes(dataset: Dataset) -> tuple[int, int]:
    return dataset.split_counts[Split.VALIDATION], dataset.split_counts[Split.HOLDOUT]


def _unaffordable(task: TaskRun, least: int, expected: Forecast | None = None) -> str:
    if expected and expected.is_limited_by_cost:
        return (
            f"No search was affordable within {expected.limit}, so none was made. The baseline, "
            f"one candidate and its verification take {least} runs, for about "
            f"${expected.usd_for(least):,.2f}. Raise max_cost_usd."
        )
    return (
        f"No search was affordable within the limit of {task.budget.limits.max_calls} calls, so "
        f"none was made. The baseline, one candidate and its verification take {least}."
    )


def _caveats(go: PreparedGo, plan: Plan, objective: Objective, expected: Forecast) -> list[str]:
    notes, holdout = [], go.dataset.split_counts[Split.HOLDOUT]
    if plan.holdout_cases < holdout:
        notes.append(
            f"{expected.limit.capitalize()} pays for {plan.holdout_cases} of "
            f"the {holdout:,} holdout cases. Raise it to use them all."
        )
    if objective.guards_quality and plan.holdout_cases < (least := fewest_units(objective.margin)):
        notes.append(
            f"To show that unchanged quality is within {100 * objective.margin:g} points takes "
            f"{least} holdout cases, and there are {plan.holdout_cases}. Add cases, or raise "
            "quality_margin."
        )
    return notes


def _verify(
    task: TaskRun, go: PreparedGo, objective: Objective, plan: Plan, found: Findings
) -> GoVerdict:
    agent_id = go.evaluator.agent_id
    with transaction() as session:
        cases = cases_of(session, go.dataset.id, Split.HOLDOUT, plan.holdout_cases)
        finalists = [Attempt.get(session, UUID(attempt_id)) for attempt_id in found.finalists]
    use = task.step(
        "unseal", lambda session: {"use": count_use(session, agent_id, task.id, cases)}
    )["use"]
    if use >= _FRESH_CASES_DUE_AT:
        go.notes.append(
            f"This holdout has now been used {use} times, and each use needs stronger evidence. "
            "Fresh cases are due: add at least as many as the dataset has."
        )

    def verify_and_record(session: Session) -> GoVerdict:
        # Another worker may have made these commits, in a mirror of its own.
        for finalist in finalists:
            finalist.revision = go.evaluation.source.commit_patch(finalist.patch or b"")
        improvements = verify(go.evaluation, objective, agent_id, finalists, cases, use)
        grounds = f"{_grounds(go)} {describe_samples(plan, go.dataset)}".rstrip()
        outage = None if any(record.verified for record in improvements) else found.outage
        for record in improvements:
            reason = " ".join(filter(None, [outage, record.reason, grounds]))
            record.reason = go.evaluation.environment.qualified(reason)
        session.add_all(improvements)
        # The best on validation that passed. The best on the holdout would flatter its own score.
        best = next((record for record in improvements if record.verified), improvements[0])
        outcome = GoOutcome.VERIFIED if best.verified else GoOutcome.NOT_VERIFIED
        return GoVerdict(outcome, best.reason, best.id, best.holdout, best.trade_off)

    return task.step("verify", verify_and_record, GoVerdict)


def _write_lessons(task: TaskRun, go: PreparedGo, found: Findings, session: Session) -> Json:
    agent, goal = Agent.get(session, go.evaluator.agent_id), GOALS[task.input.goal]
    attempts = attempts_of(session, [task.id])
    of_task = select(Improvement).where(Improvement.attempt_id.in_([each.id for each in attempts]))
    improvements = session.scalars(of_task.order_by(Improvement.position)).all()
    write_lessons(session, agent, task.id, goal, attempts, improvements, found.why_none)
    return {}
