"""Score production: a checked judge grades a sample of a monitor's traces by its frozen rubric."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import Unavailable
from app.core.settings import settings
from app.core.text import storable
from app.domain.evaluation import Grade, JudgeModel, got_no_reply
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
from app.integrations.trace_formats import SpanStatus
from schemas.task_results import ScoreProductionResult

_MOST_UNANSWERED = 5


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
    scoring, done, note = _Scoring(task, judges, Masker([*secrets, *models.keys])), 0, None
    try:
        for each in options.sample:
            task.report("Scoring traces", done, len(options.sample))
            if not _is_still_wanted(options):
                note = "It stopped, since the monitor's budget for scoring was lowered."
                break
            scoring.score(each)
            done += 1
        scoring.require_replies()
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


@dataclass
class _Scoring:
    """Grades traces and stores their scores. One that the judge refuses does not stop the rest."""

    task: TaskRun[ScoreProductionInput]
    judges: Mapping[UUID, _FrozenJudge]
    mask: Callable[[str], str]
    # The traces without a reply since the judge last gave one.
    unanswered: list[tuple[SampledTrace, Grade]] = field(default_factory=list)

    def score(self, sampled: SampledTrace) -> None:
        """Grade one trace. Raises Unavailable once several in a row have had no reply."""
        with transaction() as session:
            if (trace := session.scalar(self._trace(sampled))) is None:
                return
            conversation = conversation_of(session, trace)
        judge = self.judges[sampled.rubric_id]
        status = SpanStatus.ERROR if trace.failed else trace.status
        grade = grade_trace(judge.model, judge.rubric, status, conversation, self.mask)
        if got_no_reply(grade):
            self.unanswered.append((sampled, grade))
            if len(self.unanswered) == _MOST_UNANSWERED:
                self.require_replies()
            return
        self._store(sampled, grade)
        # The judge works, so those traces are unknown. Otherwise each task would start with them.
        if grade.score is not None and conversation.answer is not None:
            while self.unanswered:
                self._store(*self.unanswered.pop())

    def require_replies(self) -> None:
        """Raise Unavailable if the last traces had no reply. A later task takes them again."""
        if self.unanswered:
            raise Unavailable(self.mask(self.unanswered[-1][1].feedback))

    def _trace(self, sampled: SampledTrace) -> Select[Trace]:
        project_id = self.task.input.project_id
        return select(Trace).filter_by(project_id=project_id, trace_id=sampled.trace_id)

    def _store(self, sampled: SampledTrace, grade: Grade) -> None:
        with self.task.fenced() as session:
            if not (trace := session.scalar(self._trace(sampled).with_for_update(key_share=True))):
                return
            keys = {"rubric_id": sampled.rubric_id, "trace_key": trace.key}
            if not session.scalar(select(JudgedTrace.id).filter_by(**keys)):
                reason = storable(self.mask(grade.feedback))
                session.add(JudgedTrace(**keys, score=grade.score, reason=reason))
                its_run = update(ScoringRun).filter_by(task_id=self.task.id)
                session.execute(its_run.values(traces=ScoringRun.traces + 1))
