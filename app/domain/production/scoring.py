"""Has a judge score a random sample of a monitor's traces, within the monitor's daily budget.

Each trace has a fixed random rank, and the lowest ranks are scored first. So however the scoring is
spread over checks, the scored traces of a period stay a uniform sample of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import zip_longest
from uuid import UUID

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from app.conversations import Role
from app.core import clock
from app.domain.evaluation import Grade, JudgeModel, grade_run
from app.domain.execution import Ending, Rollout, ToolUse, Turn
from app.domain.improvements import judge_check
from app.domain.production.measurements import active_measurements
from app.domain.production.models import JudgedTrace, Monitor, ScoringRun, Series
from app.domain.production.periods import Period
from app.domain.production.series import REOPENED_FOR, open_series_of
from app.domain.production.traffic import Traffic
from app.domain.rubrics import Rubric
from app.domain.tasks import (
    SCORE_PRODUCTION,
    Limits,
    SampledTrace,
    ScoreProductionInput,
    Task,
    TaskState,
    cancel_task,
    submit,
)
from app.domain.traces import Trace, TraceConversation
from app.integrations.trace_formats import SpanStatus

_DAY = timedelta(days=1)
# Of a day's traces, for one scheduled check. The rest is for the traffic that is still to come.
_MOST_AT_ONCE = 0.25
_MOST_SECONDS = 3600


def start_scoring_if_due(session: Session, monitor: Monitor, is_scheduled: bool) -> Task | None:
    """Start a task that scores more traces, with what the past 24 hours have left of the budget.

    A check that a person asked for may use all of that. The caller holds the monitor's lock.
    """
    if not monitor.scoring_usd or monitor.removed_at:
        return None
    now = clock.now()
    for run in _recent_runs(session, monitor, now):
        if run.task.state is TaskState.INTERRUPTED:
            # Its scores are stored, and a new task takes the rest.
            cancel_task(session, run.task_id, "Ratchet")
    runs = _recent_runs(session, monitor, now)
    if any(run.task.finished_at is None for run in runs):
        return None
    spent = sum((run.task.cost_usd or 0) + (run.task.reserved_usd or 0) for run in runs)
    usd, room = monitor.scoring_usd - spent, monitor.scoring_traces - sum(it.traces for it in runs)
    if is_scheduled:
        waited = (now - runs[-1].created_at) / _DAY if runs else 1
        room = min(room, int(monitor.scoring_traces * min(waited, _MOST_AT_ONCE)) or not runs)
    if usd <= 0 or room <= 0 or not (sample := _sample(session, monitor, now, room)):
        return None
    given = ScoreProductionInput(
        monitor.agent.project_id,
        monitor.agent_id,
        monitor.id,
        sample,
        monitor.scoring_usd,
        monitor.brain,
    )
    limits = Limits(max_seconds=_MOST_SECONDS, max_cost_usd=usd)
    task = submit(session, SCORE_PRODUCTION, given, limits)
    session.add(ScoringRun(monitor_id=monitor.id, task_id=task.id, traces=0))
    return task


def _recent_runs(session: Session, monitor: Monitor, now: datetime) -> Sequence[ScoringRun]:
    """Return the runs that may have spent within a day, oldest first."""
    is_recent = Task.finished_at.is_(None) | (Task.finished_at > now - _DAY)
    runs = select(ScoringRun).join(Task).where(ScoringRun.monitor_id == monitor.id, is_recent)
    return session.scalars(runs.order_by(ScoringRun.position)).all()


def _sample(session: Session, monitor: Monitor, now: datetime, room: int) -> list[SampledTrace]:
    """Return the next traces to score. The measurements that name a checked judge take turns."""
    lists = []
    for measurement in active_measurements(session, monitor.id):
        rubric_id, series = measurement.definition.rubric_id, open_series_of(session, measurement)
        rubric = Rubric.get(session, rubric_id) if rubric_id else None
        if rubric and series:
            check = judge_check(session, rubric.agent_id, rubric.text, rubric.judge)
            if check.is_checked:
                lists.append(_next_of(session, monitor, series, rubric.id, now, room))
    in_turn = (each for row in zip_longest(*lists) for each in row if each)
    return list(dict.fromkeys(in_turn))[:room]


def _next_of(
    session: Session, monitor: Monitor, series: Series, rubric_id: UUID, now: datetime, room: int
) -> list[SampledTrace]:
    """Return a series' next traces, first those of the side that has fewer scores."""
    traffic, window = Traffic.of_series(monitor.agent, series), series.window
    is_judged = exists().where(
        JudgedTrace.rubric_id == rubric_id, JudgedTrace.trace_key == Trace.key
    )
    rank = func.md5(func.concat(str(rubric_id), Trace.trace_id))

    def numbered(period: Period) -> list[tuple[int, str]]:
        during = traffic.during(period)
        done = session.scalar(select(func.count()).select_from(Trace).where(*during, is_judged))
        waiting = select(Trace.trace_id).where(*during, ~is_judged).order_by(rank).limit(room)
        return list(enumerate(session.scalars(waiting), done or 0))

    # With the closed windows that late evidence can still reopen.
    since = min(window.current.since, max(series.anchor.current.since, now - REOPENED_FOR))
    wanted = numbered(Period(since, now))
    if window.reference and not window.has_cohorts:
        # A reference with far more scores than the current side would add little.
        enough = max(monitor.scoring_traces, wanted[-1][0] if wanted else 0)
        wanted += [each for each in numbered(window.reference) if each[0] < enough]
    return [SampledTrace(rubric_id, trace_id) for _, trace_id in sorted(wanted)]


def grade_trace(
    model: JudgeModel,
    rubric: str,
    status: SpanStatus | None,
    run: TraceConversation,
    mask: Callable[[str], str],
) -> Grade:
    """Return a trace's grade, as its judge would grade a rollout."""
    if run.answer is None and status is SpanStatus.ERROR:
        return Grade(0.0, "The run failed, and gave no answer.")
    if run.missing_content or run.answer is None or run.input is None:
        return Grade(None, run.missing_content or "The trace lacks the input or the answer.")
    return grade_run(model, rubric, {"input": run.input}, _as_rollout(run), mask)


def _as_rollout(run: TraceConversation) -> Rollout:
    turns: list[Turn] = []
    calls: list[ToolUse] = []
    for message in run.messages:
        if message.role is Role.USER and message.text in run.user_turns:
            turns.append(Turn(message.text, None, first_call=len(calls) if turns else 0))
        elif message.role is Role.ASSISTANT and message.text and turns and not message.is_inner:
            replies = filter(None, [turns[-1].reply, message.text])
            turns[-1] = replace(turns[-1], reply="\n".join(replies))
        calls += [
            ToolUse(call.name, call.arguments, call.result, call.is_error, None)
            for call in message.calls
        ]
    return Rollout(
        Ending.ANSWERED,
        output=run.answer,
        turns=tuple(turns) if turns[1:] else (),
        reported_calls=tuple(calls),
    )
