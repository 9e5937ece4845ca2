"""Assess project: turns code and traces into fuller bindings and grouped issues."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.errors import NotFound, RatchetError
from app.domain.agents import Agent
from app.domain.connections import Connection, StopReason, acquire
from app.domain.issues import (
    Examination,
    GroupedTrace,
    RecordedIssues,
    choose_traces,
    fill_bindings,
    read_runs,
)
from app.domain.projects import Project, ProjectSource
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import AssessInput, TaskRun
from app.integrations.brains import chosen_brain
from app.integrations.providers import PullWindow
from schemas.task_results import AssessResult, FilledBinding, MissingSource
from workers.workflows import detect
from workers.workflows.assess_diagnosis import AssessmentLog, diagnose


@dataclass(frozen=True)
class _NowStep:
    at: datetime


@dataclass(frozen=True)
class _BindStep:
    changes: list[FilledBinding]


@dataclass(frozen=True)
class _RulesStep:
    recorded: RecordedIssues
    traces: int
    # As `Examination.grouped_traces` returns them.
    grouped: dict[str, list[GroupedTrace]]
    notes: list[str]


def run(task: TaskRun[AssessInput]) -> AssessResult:
    """Detect agents, pull traces, fill bindings, apply the rules, and ask the brain."""
    asked, log = task.input, AssessmentLog()
    source = _detect(task, log)
    pulled = [_pull(task, connection_id, log) for connection_id in asked.connection_ids]
    with transaction() as session:
        secrets = known_secrets(session, asked.project_id)
    masker = Masker([*secrets, *chosen_brain(asked.brain, None)[1].keys])
    task.report("Reading traces")
    bindings = task.step("bind", partial(_bind, asked, masker), _BindStep).changes
    found = task.step("rules", partial(_apply_rules, task, masker), _RulesStep)
    log.notes += found.notes
    log.recorded.append(found.recorded)
    diagnosis = diagnose(task, source, found.grouped, masker, log) if asked.diagnose else None
    return AssessResult(
        project_id=asked.project_id,
        outcome="partial" if log.missing else "complete",
        traces=found.traces,
        issue_ids=list(dict.fromkeys(it for each in log.recorded for it in each.issue_ids)),
        new_issue_ids=[it for each in log.recorded for it in each.new_issue_ids],
        new_occurrences=sum(each.new_occurrences for each in log.recorded),
        bindings=bindings,
        acquisition_ids=list(filter(None, pulled)),
        diagnosis=diagnosis,
        missing=log.missing,
        notes=log.notes,
    )


def _detect(task: TaskRun[AssessInput], log: AssessmentLog) -> ProjectSource | None:
    with transaction() as session:
        if not Project.get(session, task.input.project_id).has_code:
            return None
    try:
        log.notes += detect.detect_agents(task, task.input.project_id).notes
        return detect.open_source(task, task.input.project_id)
    except RatchetError as error:
        log.missing.append(MissingSource("code", str(error)))
        return None


def _pull(task: TaskRun[AssessInput], connection_id: UUID, log: AssessmentLog) -> UUID | None:
    """Pull the assessment's window over a connection, and return the acquisition's id."""
    asked, now = task.input, task.step("now", lambda _: _NowStep(clock.now()), _NowStep).at
    limit = asked.pull_limit or asked.limit
    # A window that reached into the future would make later pulls pass over that time.
    window = PullWindow(asked.since, min(asked.until or now, now))
    try:
        with transaction() as session:
            name = Connection.get(session, connection_id).name
        acquisition = acquire(task, connection_id, window, limit)
    except NotFound as error:
        log.missing.append(MissingSource("provider", str(error)))
        return None
    if acquisition.stop not in (None, StopReason.LIMIT):
        log.missing.append(MissingSource("provider", f"{name}: {acquisition.reason}"))
    elif acquisition.stop:
        log.notes.append(f"{name} has more traces than the newest {limit:,}.")
    return acquisition.id


def _bind(asked: AssessInput, masker: Masker, session: Session) -> _BindStep:
    with transaction() as reading:
        if asked.agent_id and not Agent.get(reading, asked.agent_id).selector:
            asked = replace(asked, agent_id=None)
        trace_ids = choose_traces(reading, asked).trace_ids
    runs = read_runs(asked.project_id, trace_ids, masker, outlines=True)
    return _BindStep(fill_bindings(session, asked.project_id, runs))


def _apply_rules(task: TaskRun[AssessInput], masker: Masker, session: Session) -> _RulesStep:
    with transaction() as reading:
        examination = Examination(reading, task.input)
    runs = read_runs(task.input.project_id, examination.trace_ids, masker)
    for done, each in enumerate(runs, 1):
        examination.examine(each)
        task.report("Applying the rules", done, len(examination.trace_ids))
    grouped = examination.grouped_traces() if task.input.diagnose else {}
    recorded = examination.record(session)
    return _RulesStep(recorded, len(examination.examined), grouped, examination.notes)
