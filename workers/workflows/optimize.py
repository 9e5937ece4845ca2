"""Go: prepares the measurement, takes a baseline, searches, and verifies on the holdout."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.domain.evaluation.datasets import cases_of
from app.domain.evaluation.models import Split
from app.domain.evaluation.preflight import reads_its_prompts, require_working_agent
from app.domain.improvements.holdout import count_use
from app.domain.improvements.verification import Standard, verify
from app.domain.search.arena import Arena, SearchCases
from app.domain.search.models import Attempt
from app.domain.search.plan import Plan, least_calls, make_plan
from app.domain.search.search import Findings, search
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.run import TaskRun
from workers.workflows.preparation import Prepared, prepared

_FRESH_CASES_DUE_AT = 3


class NotVerified(Exception):
    """Ends Go before the holdout. That is an answer, and no failure."""


def run(task: TaskRun) -> Json:
    with prepared(task) as go:
        try:
            plan = _plan(task, go)
            task.step("preflight", lambda _: _preflight(task, go))
            found = Findings(**task.step("search", lambda _: _search(task, go, plan)))
            go.notes += found.notes
            if not found.finalists:
                raise NotVerified(found.why_none)
            outcome = _verify(task, go, plan, found.finalists)
        except NotVerified as reason:
            outcome = _not_verified(str(reason))
        except BudgetSpent as limit:
            outcome = _not_verified(f"No search was affordable within {limit}. Raise it.")
    if task.budget.limits.max_cost_usd and task.budget.calls and task.budget.cost_usd is None:
        go.notes.append("The agent reported no cost_usd, so the limit on cost held nothing back.")
    return {
        **outcome,
        "dataset_id": str(go.dataset.id),
        "evaluator_id": str(go.evaluator.id),
        "notes": go.notes,
    }


def _plan(task: TaskRun, go: Prepared) -> Plan:
    max_calls = task.budget.limits.max_calls or 0
    validation, holdout = (
        go.dataset.split_counts[split] for split in (Split.VALIDATION, Split.HOLDOUT)
    )
    plan = make_plan(max_calls, validation, holdout)
    if plan is None:
        raise NotVerified(
            f"No search was affordable within the limit of {max_calls} calls, so none was made. "
            "The baseline, one candidate and its verification take "
            f"{least_calls(validation, holdout)}."
        )
    if plan.holdout_cases < holdout:
        go.notes.append(
            f"The limit of {max_calls:,} calls pays for {plan.holdout_cases} of the {holdout:,} "
            "holdout cases. Raise it to use them all."
        )
    return plan


def _preflight(task: TaskRun, go: Prepared) -> Json:
    task.report("Loading the model and the agent's environment")
    try:
        if go.brain:
            go.brain.check()
        go.bench.environment.prepare()
    finally:
        task.budget.require_time()
    require_working_agent(go.bench, go.train)
    if not reads_its_prompts(go.bench, go.train):
        raise NotVerified(
            f"The agent answers the same when {' and '.join(go.slots)} is removed or garbled, so "
            "no change to it could help. Make sure that the agent reads its prompt by a path "
            "relative to the project, and not from an installed copy."
        )
    return {}


def _search(task: TaskRun, go: Prepared, plan: Plan) -> Json:
    with transaction() as session:
        validation = cases_of(session, go.dataset.id, Split.VALIDATION, plan.validation_cases)
    arena = Arena(task, go.bench, go.evaluator.id, go.slots, SearchCases(go.train, validation))
    return asdict(search(arena, go.brain, plan, task.input["details"]))


def _verify(task: TaskRun, go: Prepared, plan: Plan, finalist_ids: list[str]) -> Json:
    agent_id = go.evaluator.agent_id
    with transaction() as session:
        cases = cases_of(session, go.dataset.id, Split.HOLDOUT, plan.holdout_cases)
        finalists = [Attempt.get(session, UUID(attempt_id)) for attempt_id in finalist_ids]
    use = task.step(
        "unseal", lambda session: {"use": count_use(session, agent_id, task.id, cases)}
    )["use"]
    if use >= _FRESH_CASES_DUE_AT:
        go.notes.append(
            f"This holdout has now been used {use} times, and each use needs stronger evidence. "
            "Fresh cases are due: add at least as many as the dataset has."
        )

    def verify_and_record(session: Session) -> Json:
        standard = Standard(task.input["goal"], task.input["min_effect"], use)
        improvements = verify(go.bench, agent_id, finalists, cases, standard)
        session.add_all(improvements)
        session.flush()
        # The best on validation that passed. The best on the holdout would flatter its own score.
        best = next((record for record in improvements if record.verified), improvements[0])
        return {
            "outcome": "verified" if best.verified else "not_verified",
            "reason": best.reason,
            "improvement_id": str(best.id),
            "holdout": best.holdout,
        }

    return task.step("verify", verify_and_record)


def _not_verified(reason: str) -> Json:
    return {"outcome": "not_verified", "reason": reason, "improvement_id": None, "holdout": None}
