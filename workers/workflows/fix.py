"""Fix: reproduces a bug with a regression check, freezes that, and tries repairs."""

from app.core.database import Json
from app.domain.repairs import (
    NeedsSetup,
    NotFixed,
    Repairer,
    freeze_check,
    record_failure,
    record_repair,
    reproduce,
)
from app.domain.tasks import BudgetSpent, TaskRun
from workers.workflows.fix_preparation import prepared_fix


def run(task: TaskRun) -> Json:
    try:
        return _fix(task, setup=None)
    except NeedsSetup as command:
        # It starts over on recorded calls, so the brain is not paid again.
        return _fix(task, setup=str(command))


def _fix(task: TaskRun, setup: str | None) -> Json:
    with prepared_fix(task, setup) as fix:
        job, check_id = fix.job, None
        try:
            fix.start()
            shown = reproduce(job)
            frozen = task.step("freeze", lambda session: freeze_check(session, job, shown))
            check_id = frozen["check_id"]
            repair = Repairer(job, shown, fix.editor, fix.gates, fix.guardrails).repair()
            outcome = task.step(
                "record",
                lambda session: record_repair(
                    session, job, frozen["check_id"], shown.baseline, repair
                ),
            )
        except (NotFixed, BudgetSpent) as end:
            reason = str(end) if isinstance(end, NotFixed) else f"Fix stopped at {end}. Raise it."
            outcome = task.step(
                "record", lambda session: record_failure(session, job, reason, bool(check_id))
            )
    return {
        **outcome,
        "reproduced": check_id is not None,
        "check_id": check_id,
        "issue_id": job.bug.issue_id,
        "trace_ids": job.bug.trace_ids,
        "notes": list(dict.fromkeys(job.notes)),
    }
