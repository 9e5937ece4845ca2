"""Works on a batch of another worker's task: claims it, makes its calls, and reports its spend."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import Update, exists, func, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.encryption import decrypt
from app.core.errors import RatchetError, bug_notice
from app.core.logs import current_task_id
from app.core.outages import is_outage, retry_on_outage
from app.core.text import storable
from app.domain.tasks.batches import POLL_SECONDS
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.execution import heartbeat
from app.domain.tasks.models import BatchCall, BatchRow, BatchSpend, Task, TaskState
from app.domain.tasks.run import Lease, LeaseLost, NeedsInput, TaskRun, lease_length

log = logging.getLogger(__name__)

_TASK_IS_HELD = exists().where(
    Task.id == BatchRow.task_id, Task.token == BatchRow.token, Task.state == TaskState.RUNNING
)


@dataclass(frozen=True)
class BatchLease(Lease):
    """A worker's hold on a batch. It ends with the lease of the task's own worker."""

    batch_id: UUID

    def fence(self, session: Session, **changes: Any) -> None:
        """Renew the lease, and write any spend to the batch instead of the task."""
        spent = {"spent": BatchSpend.of(changes)} if "spend" in changes else {}
        if not session.connection().execute(_renewal(self.batch_id).values(**spent)).rowcount:
            raise LeaseLost


class BatchRun(TaskRun):
    """A task as the worker of one of its batches holds it.

    Its budget starts empty, and its limit on cost is the batch's allowance.
    """

    def __init__(self, task: Task, batch: BatchRow) -> None:
        unspent = Task(
            id=task.id,
            kind=task.kind,
            input=task.input,
            token=0,
            calls=0,
            brain_calls=0,
            seconds=0,
            max_cost_usd=None if task.max_cost_usd is None else 0,
            cost_limit_is_default=task.cost_limit_is_default,
        )
        super().__init__(unspent)
        self.lease = BatchLease(task.id, batch.token, batch.id)
        self.is_shared = True
        self._batch, self._calls_out = batch, 0
        self._stopping = threading.Event()
        retry_on_outage(self.load_records)

    @property
    def workspace(self) -> str:
        """What the task's own worker wrote for this one, to set the calls up."""
        return decrypt(self._batch.encrypted_workspace or "")

    def calls(self, room: int) -> Iterator[tuple[int, Json]]:
        """Say how many calls this worker takes at once, and yield each with its number.

        It ends by raising LeaseLost.
        """
        last = -1
        self._write(room=room)
        while not self._stopping.is_set():
            for number, request in retry_on_outage(partial(self._new_calls, last)):
                last = number
                self._count_calls(+1)
                yield number, request
            time.sleep(POLL_SECONDS)
        raise LeaseLost

    def make(self, number: int, call: Callable[[], object]) -> None:
        """Make one of the calls, on any thread, and report that it is over."""
        try:
            try:
                call()
            except Exception as error:
                if isinstance(error, LeaseLost) or is_outage(error):
                    raise
                self.report_problem(error)
            finally:
                self._count_calls(-1)
            over = update(BatchCall).filter_by(batch_id=self._batch.id, number=number)
            self.write_spend(lambda session: session.execute(over.values(is_over=True)))
        except (LeaseLost, DBAPIError):
            self._stopping.set()

    def report_problem(self, error: Exception) -> None:
        """Tell the task's own worker why this one cannot go on. That one then makes the calls."""
        if isinstance(error, NeedsInput):
            problem = "A case needed a person's answer."
        elif isinstance(error, BudgetSpent):
            problem = "A case needed more than its share of the limit on cost."
        elif isinstance(error, RatchetError):
            problem = str(error)
        else:
            log.error("The batch hit a bug", exc_info=error)
            problem = bug_notice(error)
        self._write(problem=storable(problem))

    def _count_calls(self, change: int) -> None:
        """Keep the budget sharing the allowance between the calls for which it was given."""
        with self.budget_lock:
            self._calls_out += change
            self.budget.concurrency = max(self._calls_out, 1)

    def _write(self, **values: Any) -> None:
        def commit() -> None:
            with transaction() as session:
                if not session.connection().execute(_renewal(self._batch.id), values).rowcount:
                    raise LeaseLost

        retry_on_outage(commit)

    def _new_calls(self, last: int) -> list[tuple[int, Json]]:
        batch_id = self._batch.id
        new = select(BatchCall.number, BatchCall.request).order_by(BatchCall.number)
        new = new.where(BatchCall.batch_id == batch_id, BatchCall.number > last)
        allowance = select(BatchRow.allowance_usd).filter_by(id=batch_id, has_ended=False)
        with transaction() as session:
            calls = [(row.number, row.request) for row in session.execute(new)]
            # After the calls, so that it includes theirs.
            usd = session.scalar(allowance.where(_TASK_IS_HELD))
        if usd is None:
            raise LeaseLost
        if self.budget.limits.max_cost_usd not in (None, usd):
            with self.budget_lock:
                self.budget.limits = replace(self.budget.limits, max_cost_usd=usd)
                self.budget_lock.notify_all()
        return calls


def work_on_batch(batch_id: UUID, body: Callable[[BatchRun], None]) -> None:
    """Claim a batch, and run `body` until the batch ends. Any failure leaves the task as it is."""
    if not (claimed := _claim(batch_id)):
        return
    logging_context = current_task_id.set(str(claimed[0].id))
    try:
        run = BatchRun(*claimed)
        with suppress(LeaseLost), heartbeat(run):
            try:
                body(run)
            except Exception as error:
                if isinstance(error, LeaseLost) or is_outage(error):
                    raise
                run.report_problem(error)
    finally:
        current_task_id.reset(logging_context)
        # It spares the task the wait for the lease.
        with suppress(DBAPIError), transaction() as session:
            session.execute(update(BatchRow).filter_by(id=batch_id).values(has_ended=True))


def _claim(batch_id: UUID) -> tuple[Task, BatchRow] | None:
    taken = _renewal(batch_id).where(BatchRow.room.is_(None)).values(room=0)
    with transaction() as session:
        row = (
            session.connection().execute(taken.returning(*BatchRow.__table__.c)).mappings().first()
        )
        if row is None:
            return None
        session.execute(update(BatchRow).filter_by(id=batch_id).values(encrypted_workspace=None))
        return Task.get(session, row["task_id"]), BatchRow(**row)


def _renewal(batch_id: UUID) -> Update:
    return (
        update(BatchRow)
        .where(BatchRow.id == batch_id, ~BatchRow.has_ended, _TASK_IS_HELD)
        .values(lease_expires_at=func.clock_timestamp() + lease_length())
    )
