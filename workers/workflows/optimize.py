"""Go: prepares an evaluator, plans, searches, verifies on the holdout, and learns."""

from functools import partial

from app.domain.drafting import Unmeasurable, prepare
from app.domain.execution import announce_missing_sandbox
from app.domain.optimization import (
    Unaffordable,
    earlier_finalist,
    find_finalists,
    learn,
    objective_of,
    plan_search,
    require_affordable,
    result_of,
    verify_finalists,
)
from app.domain.tasks import GoInput, TaskRun
from schemas.task_results import GoOutcome, GoResult, GoVerdict


def run(task: TaskRun[GoInput]) -> GoResult:
    """Search for a better version of an agent, and verify it."""
    sandbox_notes = announce_missing_sandbox(task)
    try:
        with prepare(task, partial(require_affordable, task)) as go:
            go.notes.extend(sandbox_notes)
            objective = objective_of(go)
            plan = plan_search(go, objective)
            again = task.input.improvement_id
            findings = earlier_finalist(go, again) if again else find_finalists(go, objective, plan)
            verdict = verify_finalists(go, objective, plan, findings)
            learn(go, objective, findings, verdict)
    except Unaffordable as stop:
        verdict = GoVerdict(GoOutcome.NOT_VERIFIED, str(stop))
    except Unmeasurable as stop:
        return GoResult(
            GoOutcome.NOT_VERIFIED,
            str(stop),
            goal=task.input.goal,
            dataset_id=stop.dataset_id,
            notes=stop.notes,
        )
    return result_of(go, verdict)
