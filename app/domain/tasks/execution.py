"""Runs a workflow for a task: claim, heartbeat, and the state in which it ends."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from sqlalchemy.exc import DBAPIError

from app.core import clock
from app.core.database import Json, transaction
from app.core.errors import FolderAway, RatchetError, bug_notice
from app.core.logs import current_task_id
from app.core.outages import is_outage, retry_on_outage
from app.core.settings import settings
from app.core.text import storable
from app.core.typed_json import to_json
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.lifecycle import interrupt, record_event
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.partial import partial_reason
from app.domain.tasks.run import LeaseLost, NeedsInput, OtherVersion, TaskRun, claim
from app.domain.tasks.workflows import ROUTINE, WORKFLOWS, Input, Result, Workflow

log = logging.getLogger(__name__)

# A workflow's code.
Body = Callable[[TaskRun[Input]], Result]


def execute(task_id: UUID, workflow: Workflow[Input, Result], body: Body[Input, Result]) -> None:
    """Claim a task, run its workflow, and record how it ended.

    If this raises, the row is still queued or its lease expires, and the sweeper takes over.
    """
    logging_context = current_task_id.set(str(task_id))
    try:
        if task := claim(task_id):
            run: TaskRun[Input] = TaskRun(task, workflow.input)
            if task.workflow_version != workflow.version:
                _fail(run, str(OtherVersion()))
            else:
                _run_to_its_end(run, lambda: to_json(body(run), workflow.result))
    except LeaseLost:
        log.info("The task is no longer this worker's")
    finally:
        current_task_id.reset(logging_context)


def _run_to_its_end(run: TaskRun, work: Callable[[], Json]) -> None:
    try:
        with heartbeat(run):
            result = work()
    except LeaseLost:
        raise
    except SystemExit:
        # The worker is being stopped. Saying so spares the task the wait for its lease.
        with suppress(DBAPIError, LeaseLost):
            _interrupt(run, "Its worker was stopped.", needs_person=True)
        raise
    except NeedsInput as need:
        _release(run, TaskState.NEEDS_INPUT, need.question.text, question=need.question)
    except BudgetSpent as limit:
        _fail(run, f"The task reached {limit}.")
    except FolderAway as away:
        _wait_for_folder(run, str(away))
    except RatchetError as error:
        _fail(run, str(error))
    except Exception as error:
        if is_outage(error):
            log.warning("The task lost the database", exc_info=True)
            retry_on_outage(lambda: _interrupt(run, "The database was away.", needs_person=False))
        else:
            run.lease.write()  # A worker that was replaced may trip over its successor's rows.
            log.exception("The task hit a bug")
            _fail(run, bug_notice(error))
    else:
        lack = partial_reason(run.kind, result)
        why = f"It did only a part of its work. {lack}" if lack else "It finished."
        _release(run, TaskState.SUCCEEDED, why, result=result, finished_at=clock.now())


def _wait_for_folder(run: TaskRun, cause: str) -> None:
    """Interrupt a task whose project folder is missing. Fail it if it recurs anyway."""
    if WORKFLOWS[run.kind] in ROUTINE:
        _fail(run, cause)
    else:
        why = f"{cause} Then resume the task, or discard it."
        _release(run, TaskState.INTERRUPTED, why, error=storable(why))


def _fail(run: TaskRun, message: str) -> None:
    _release(run, TaskState.FAILED, message, error=storable(message), finished_at=clock.now())


def _release(run: TaskRun, state: TaskState, why: str, **changes: Any) -> None:
    def commit() -> None:
        with transaction() as session:
            run.lease.fence(session, state=state, seconds=run.budget.seconds, **changes)
            record_event(session, run.id, state, why)

    retry_on_outage(commit)


def _interrupt(run: TaskRun, cause: str, needs_person: bool) -> None:
    with transaction() as session:
        run.lease.fence(session, seconds=run.budget.seconds)
        task = Task.get(session, run.id)
        interrupt(session, task, cause, resume=task.auto_resume or not needs_person)


@contextmanager
def heartbeat(run: TaskRun) -> Iterator[None]:
    """Keep a lease alive during the block, and end the subprocesses when either ends."""
    done = threading.Event()
    thread = threading.Thread(target=_beat, args=(run, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        run.processes.close()
        done.set()
        thread.join()


def _beat(run: TaskRun, done: threading.Event) -> None:
    while not done.wait(min(1, settings().lease_seconds / 4)):
        try:
            # A lasting outage is the workflow's to find, at its own next write.
            with suppress(DBAPIError):
                run.lease.write(seconds=run.budget.seconds)
                run.report_overdue()
        except LeaseLost:
            run.processes.close()
            return
        if run.budget.out_of_time:
            run.processes.close()
