"""Fix: reproduces a bug with a regression check, freezes that, and tries repairs."""

from app.domain.repairs import (
    NeedsSetup,
    NotFixed,
    Repairer,
    RepairOutcome,
    StoredCheck,
    freeze_check,
    record_failure,
    record_repair,
    reproduce,
)
from app.domain.tasks import BudgetSpent, FixInput, TaskRun
from schemas.task_results import FixResult
from workers.workflows.fix_preparation import prepared_fix


def run(task: TaskRun[FixInput]) -> FixResult:
    """Reproduce and repair the bug. If the project lacks dependencies, install them and retry."""
    try:
        return _fix(task, setup=None)
    except NeedsSetup as command:
        # It starts over on recorded calls, so the brain is not paid again.
        return _fix(task, setup=str(command))


def _fix(task: TaskRun[FixInput], setup: str | None) -> FixResult:
    with prepared_fix(task, setup) as fix:
        context, check_id = fix.context, None
        try:
            fix.start()
            shown = reproduce(context)
            frozen = task.step("freeze", lambda db: freeze_check(db, context, shown), StoredCheck)
            check_id = frozen.check_id
            repair = Repairer(context, shown, fix.editor, fix.gates, fix.guardrails).repair()
            ended = task.step(
                "record",
                lambda db: record_repair(db, context, frozen.check_id, shown.baseline, repair),
                RepairOutcome,
            )
        except (NotFixed, BudgetSpent) as end:
            reason = str(end) if isinstance(end, NotFixed) else f"Fix stopped at {end}. Raise it."
            ended = task.step(
                "record",
                lambda db: record_failure(db, context, reason, bool(check_id)),
                RepairOutcome,
            )
    return FixResult(
        outcome=ended.outcome,
        reason=ended.reason,
        improvement_id=ended.improvement_id,
        reproduced=check_id is not None,
        check_id=check_id,
        issue_id=context.bug.issue_id,
        trace_ids=context.bug.trace_ids,
        notes=list(dict.fromkeys(context.notes)),
    )
