"""Runs a workflow for a task: claim, heartbeat, and the final state."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from sqlalchemy.exc import OperationalError

from app.core import clock
from app.core.database import Json
from app.core.errors import Conflict, RatchetError
from app.core.settings import settings
from app.core.text import storable
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.lease import LeaseLost, claim
from app.domain.tasks.models import TaskState
from app.domain.tasks.run import TaskRun
from app.domain.tasks.workflows import Workflow

log = logging.getLogger(__name__)


def execute(task_id: UUID, workflow: Workflow, body: Callable[[TaskRun], Json]) -> None:
    task = claim(task_id)
    if task is None:
        return
    run = TaskRun(task)
    try:
        if task.workflow_version != workflow.version:
            raise Conflict("Another version of Ratchet began this task. Start it again.")
        with _heartbeat(run):
            result = body(run)
        _finish(run, TaskState.SUCCEEDED, result=result)
    except LeaseLost:
        log.info("Task %s is no longer this worker's", task_id)
    except OperationalError:
        # Nothing is wrong with the task. Its lease will expire, and it can be resumed.
        log.exception("Task %s lost the database", task_id)
    except BudgetSpent as limit:
        _finish(run, TaskState.FAILED, error=f"The task reached {limit}.")
    except RatchetError as error:
        _finish(run, TaskState.FAILED, error=storable(str(error)))
    except Exception as error:
        log.exception("Task %s failed", task_id)
        message = f"Ratchet hit a bug ({type(error).__name__}). `ratchet logs` has the details."
        _finish(run, TaskState.FAILED, error=message)


def _finish(run: TaskRun, state: TaskState, **changes: Any) -> None:
    with suppress(LeaseLost):
        run.lease.write(state=state, finished_at=clock.now(), seconds=run.budget.seconds, **changes)


@contextmanager
def _heartbeat(run: TaskRun) -> Iterator[None]:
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
            run.lease.write(seconds=run.budget.seconds)
        except LeaseLost:
            run.processes.close()
            return
        except OperationalError:
            log.warning("Task %s missed a heartbeat: the database did not answer", run.id)
        if run.budget.out_of_time:
            run.processes.close()
