"""Assess project: turns code and traces into fuller bindings and grouped issues."""

from dataclasses import asdict, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json, transaction
from app.core.errors import NotFound, RatchetError
from app.domain.agents import Agent
from app.domain.connections import Connection, StopReason, acquire
from app.domain.issues import Examination, Profile, Wanted, choose_traces, fill_bindings, read_runs
from app.domain.projects import Project, ProjectSource
from app.domain.secrets import Masker, known_secrets
from app.domain.tasks import TaskRun
from app.integrations.brains import chosen_brain
from app.integrations.providers import PullWindow
from workers.workflows import detect
from workers.workflows.assess_diagnosis import diagnose
from workers.workflows.assess_outcome import Assessment


def run(task: TaskRun) -> Json:
    wanted, outcome = _wanted(task.input), Assessment()
    source = _detect(task, wanted.project_id, outcome)
    for connection_id in task.input["connection_ids"]:
        _pull(task, UUID(connection_id), wanted, outcome)
    with transaction() as session:
        secrets = known_secrets(session, wanted.project_id)
    masker = Masker([*secrets, *chosen_brain(task.input["brain"], None)[1].keys])
    task.report("Reading traces")
    outcome.bindings = task.step("bind", lambda session: _bind(session, wanted, masker))["changes"]
    found = task.step("rules", lambda session: _apply_rules(task, session, wanted, masker))
    outcome.traces = found["traces"]
    outcome.notes += found["notes"]
    outcome.add(found["recorded"])
    if task.input["diagnose"]:
        diagnose(task, wanted, source, found["telling"], masker, outcome)
    return {"project_id": str(wanted.project_id), **outcome.as_result()}


def _wanted(asked: Json) -> Wanted:
    return Wanted(
        UUID(asked["project_id"]),
        datetime.fromisoformat(asked["since"]),
        asked["until"] and datetime.fromisoformat(asked["until"]),
        asked["limit"],
        asked["agent_id"] and UUID(asked["agent_id"]),
        asked["environment"],
        asked["trace_ids"],
    )


def _detect(task: TaskRun, project_id: UUID, outcome: Assessment) -> ProjectSource | None:
    with transaction() as session:
        if not Project.get(session, project_id).has_code:
            return None
    try:
        outcome.notes += detect.run(task).notes
        return detect.open_source(task, project_id)
    except RatchetError as error:
        outcome.lacks("code", str(error))
        return None


def _pull(task: TaskRun, connection_id: UUID, wanted: Wanted, outcome: Assessment) -> None:
    now = datetime.fromisoformat(task.step("now", lambda _: {"at": clock.now().isoformat()})["at"])
    # A window that reached into the future would make later pulls pass over that time.
    window = PullWindow(wanted.since, min(wanted.until or now, now))
    try:
        with transaction() as session:
            name = Connection.get(session, connection_id).name
        acquisition = acquire(task, connection_id, window, wanted.limit)
    except NotFound as error:
        outcome.lacks("provider", str(error))
        return
    outcome.acquisition_ids.append(str(acquisition.id))
    if acquisition.stop not in (None, StopReason.LIMIT):
        outcome.lacks("provider", f"{name}: {acquisition.reason}")
    elif acquisition.stop:
        outcome.notes.append(f"{name} has more traces than the newest {wanted.limit:,}.")


def _bind(session: Session, wanted: Wanted, masker: Masker) -> Json:
    with transaction() as reading:
        if wanted.agent_id and not Agent.get(reading, wanted.agent_id).selector:
            wanted = replace(wanted, agent_id=None)
        trace_ids = choose_traces(reading, wanted).trace_ids
    profiles = [Profile.of(run) for run in read_runs(wanted.project_id, trace_ids, masker)]
    return {"changes": fill_bindings(session, wanted.project_id, profiles)}


def _apply_rules(task: TaskRun, session: Session, wanted: Wanted, masker: Masker) -> Json:
    with transaction() as reading:
        examination = Examination(reading, wanted, task.input["low_scores"])
    runs = read_runs(wanted.project_id, examination.trace_ids, masker)
    for done, each in enumerate(runs, 1):
        examination.examine(each)
        task.report("Applying the rules", done, len(examination.trace_ids))
    return {
        "recorded": asdict(examination.record(session)),
        "traces": len(examination.examined),
        "telling": examination.telling_traces(),
        "notes": examination.notes,
    }
