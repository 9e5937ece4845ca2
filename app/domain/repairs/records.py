"""What a Fix leaves behind: its check, its improvement and its lesson."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.text import one_line, shorten
from app.domain.improvements import Improvement
from app.domain.memory import LessonEvidence, LessonKind, improvement_key, write_lesson
from app.domain.regressions import RegressionCheck
from app.domain.repairs.evidence import ALPHA, Baseline
from app.domain.repairs.job import RepairContext
from app.domain.repairs.repairing import Repair
from app.domain.repairs.reproduction import Reproduction
from app.domain.traces import cite

GOAL = "fix"


def freeze_check(session: Session, job: RepairContext, shown: Reproduction) -> Json:
    draft = shown.draft.check
    check = RegressionCheck(
        agent_id=job.agent_id,
        task_id=job.task.id,
        issue_id=UUID(job.bug.issue_id) if job.bug.issue_id else None,
        trace_ids=job.bug.trace_ids,
        title=draft.title,
        command=draft.command,
        files=draft.files,
        runs=shown.baseline.guarding_runs,
        base_revision=job.baseline,
        failure=job.mask(shown.failure.error),
    )
    session.add(check)
    cite(session, job.code.source.project_id, check, job.bug.trace_ids)
    return {"check_id": str(check.id)}


def record_repair(
    session: Session, job: RepairContext, check_id: str, baseline: Baseline, repair: Repair
) -> Json:
    check, reason = RegressionCheck.get(session, check_id), _reason(baseline, repair)
    improvement = Improvement(
        agent_id=job.agent_id,
        attempt_id=repair.attempt.id,
        goal=GOAL,
        verified=True,
        reason=reason,
        repair={
            "check_id": check_id,
            "title": check.title,
            "issue_id": job.bug.issue_id,
            "trace_ids": job.bug.trace_ids,
            "baseline": {"runs": baseline.runs, "failures": baseline.failures},
            "candidate": {"runs": baseline.runs, "failures": 0},
            "p_value": baseline.p_value,
            "alpha": ALPHA if baseline.is_intermittent else None,
            "guardrails": [asdict(finding) for finding in repair.findings],
            "reviewed": repair.is_reviewed,
        },
        compared_cases={},
    )
    session.add(improvement)
    session.flush()
    check.improvement_id = improvement.id
    write_lesson(
        session,
        key=improvement_key(improvement.id),
        project_id=job.code.source.project_id,
        agent_id=job.agent_id,
        kind=LessonKind.VERIFIED,
        title=f"Repaired: {job.bug.title}",
        text=f"It failed with {shorten(check.failure, 300)}\n{reason}\n{_tries(job)}",
        uncertainty="One regression check verified it. Nothing is known of production.",
        evidence=[LessonEvidence("improvement", improvement.id), *_evidence(job)],
    )
    return {"outcome": "verified", "reason": reason, "improvement_id": str(improvement.id)}


def record_failure(session: Session, job: RepairContext, reason: str, is_reproduced: bool) -> Json:
    if job.task.budget.brain_calls:
        write_lesson(
            session,
            key=f"task:{job.task.id}",
            project_id=job.code.source.project_id,
            agent_id=job.agent_id,
            kind=LessonKind.FAILED,
            title=f"Not {'repaired' if is_reproduced else 'reproduced'}: {job.bug.title}",
            text=f"{reason}\n{_tries(job)}",
            uncertainty="A few tries by one model. The bug may be real, and repairable.",
            evidence=_evidence(job),
        )
    return {"outcome": "not_verified", "reason": reason, "improvement_id": None}


def _reason(baseline: Baseline, repair: Repair) -> str:
    runs = baseline.runs
    test = f" (exact p = {baseline.p_value:.2g}, at most {ALPHA:.3f})" if baseline.p_value else ""
    held = [finding.name for finding in repair.findings if finding.holds]
    unknown = [finding.name for finding in repair.findings if finding.holds is None]
    parts = [
        f"The regression check failed in {baseline.failures} of {runs} baseline runs, and passes "
        f"in {runs} of {runs} with the repair{test}.",
        *([f"Guardrails that hold: {', '.join(held)}."] if held else []),
        *([f"Guardrails that could not be judged: {', '.join(unknown)}."] if unknown else []),
        *([] if repair.findings else ["No tests or cases were found to guard anything else."]),
    ]
    return " ".join(parts)


def _tries(job: RepairContext) -> str:
    return "\n".join(
        f"{each.proposer.capitalize()} ({each.summary}): " + shorten(one_line(each.reason), 400)
        for each in job.attempts
    )


def _evidence(job: RepairContext) -> list[LessonEvidence]:
    return [
        LessonEvidence("task", job.task.id),
        *([LessonEvidence("issue", job.bug.issue_id)] if job.bug.issue_id else []),
        *(LessonEvidence("attempt", attempt.id) for attempt in job.attempts),
    ]
