"""Score production: a checked judge grades a sample of a monitor's traces by its frozen rubric."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import Unavailable
from app.core.settings import settings
from app.core.text import storable
from app.domain.evaluation import JudgeModel, got_no_reply
from app.domain.production import JudgedTrace, Monitor, ScoringRun, grade_trace, make_checks_due
from app.domain.rubrics import Rubric
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import (
    BudgetSpent,
    SampledTrace,
    ScoreProductionInput,
    TaskRun,
    require_prices,
)
from app.domain.traces import Trace, conversation_of
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from schemas.task_results import ScoreProductionResult


@dataclass(frozen=True)
class _FrozenJudge:
    model: JudgeModel
    rubric: str


def run(task: TaskRun[ScoreProductionInput]) -> ScoreProductionResult:
    """Grade the traces in order, until the budget is spent. Each score is stored at once."""
    options = task.input
    with transaction() as session:
        rubrics = [Rubric.get(session, it) for it in {each.rubric_id for each in options.sample}]
        secrets = known_secrets(session, options.project_id)
    _, access = chosen_brain(options.brain, rubrics[0].judge)
    models = Models(task.processes, access, settings().home)
    require_prices(task, models, [rubric.judge for rubric in rubrics])
    judges = {
        rubric.id: _FrozenJudge(JudgeModel(task, models, str(rubric.judge)), rubric.text)
        for rubric in rubrics
    }
    mask, done, note = Masker([*secrets, *models.keys]), 0, None
    try:
        for each in options.sample:
            task.report("Scoring traces", done, len(options.sample))
            if not _is_still_wanted(options):
                note = "It stopped, since the monitor's budget for scoring was lowered."
                break
            _score(task, judges[each.rubric_id], each, mask)
            done += 1
    except BudgetSpent as limit:
        note = f"It stopped at {limit}, which is what was left of the day's."

    def finish(session: Session) -> ScoreProductionResult:
        if done:
            make_checks_due(session, Monitor.id == options.monitor_id)
        return ScoreProductionResult(options.monitor_id, done, note)

    return task.step("finish", finish, ScoreProductionResult)


def _is_still_wanted(options: ScoreProductionInput) -> bool:
    with transaction() as session:
        monitor = Monitor.get(session, options.monitor_id)
    return not monitor.removed_at and monitor.scoring_usd >= options.daily_usd


def _score(
    task: TaskRun[ScoreProductionInput],
    judge: _FrozenJudge,
    sampled: SampledTrace,
    mask: Callable[[str], str],
) -> None:
    found = select(Trace).filter_by(project_id=task.input.project_id, trace_id=sampled.trace_id)
    with transaction() as session:
        if (trace := session.scalar(found)) is None:
            return
        conversation = conversation_of(session, trace)
    grade = grade_trace(judge.model, judge.rubric, trace.status, conversation, mask)
    if got_no_reply(grade):
        # Nothing is stored, so that a later task takes this trace again.
        raise Unavailable(mask(grade.feedback))
    with task.fenced() as session:
        keys = {"rubric_id": sampled.rubric_id, "trace_key": trace.key}
        is_stored = session.scalar(select(JudgedTrace.id).filter_by(**keys))
        if not is_stored and session.scalar(found.with_for_update(key_share=True)):
            reason = storable(mask(grade.feedback))
            session.add(JudgedTrace(**keys, score=grade.score, reason=reason))
            its_run = update(ScoringRun).filter_by(task_id=task.id)
            session.execute(its_run.values(traces=ScoringRun.traces + 1))
