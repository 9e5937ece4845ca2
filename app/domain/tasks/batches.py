"""Hands a task's calls to other workers, each under a lease and with a part of the budget.

The task's own worker counts every call before it hands it over, and sets money aside for it. So
the limits hold wherever a call is made. `batch_worker.py` is the other side.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import count
from uuid import UUID, uuid4

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.encryption import encrypt
from app.core.outages import retry_on_outage
from app.core.settings import settings
from app.domain.tasks.budget import Reservation
from app.domain.tasks.lifecycle import publish
from app.domain.tasks.models import BatchCall, BatchRow, BatchSpend, CallKind
from app.domain.tasks.pulses import case_queues
from app.domain.tasks.run import LeaseLost, TaskRun

BATCH = "batch"
POLL_SECONDS = 0.04
_IDLE_POLL_SECONDS = 0.25
_OFFER_EVERY_SECONDS = 1
# An offer's message may be lost, and a worker that gets no calls should be free for other tasks.
_PATIENCE_SECONDS = 60
# A call is handed over only with so many times the highest cost of one so far.
_COST_MARGIN = 3


@dataclass(eq=False)
class Batch:
    """The calls of one task that one other worker holds."""

    queue: str
    id: UUID = field(default_factory=uuid4)
    # How many calls it takes at once: none until it is ready, and none after a problem.
    room: int = 0
    problem: str | None = None
    # Whether a call there has gone well, which shows that the worker has what the calls need.
    is_proven: bool = False
    # The numbers of the calls that are out, each with the event of its end.
    out: dict[int, threading.Event] = field(default_factory=dict)
    # The most that it may spend in all, what the budget knows of its spend, and the rest.
    allowance_usd: float = 0
    counted: BatchSpend = field(default_factory=BatchSpend)
    reservation: Reservation | None = None
    last_used: float = field(default_factory=time.monotonic)

    @property
    def usable_room(self) -> int:
        """How many calls it may be given at once: one, until it is proven."""
        return self.room if self.is_proven else min(self.room, 1)


class Batches:
    """A task's batches. It offers one to each worker of cases, and follows them in a thread."""

    def __init__(self, task: TaskRun, workspace: Callable[[], str]) -> None:
        self._task, self._workspace = task, workspace
        self._open: dict[str, Batch] = {}
        self._dismissed: set[str] = set()
        self._numbers = count()
        self._offered_at = 0.0
        self._offering = threading.Lock()
        self._follower: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._closing = threading.Event()

    def ready(self) -> Sequence[Batch]:
        """Return the batches that take calls now."""
        return [batch for batch in list(self._open.values()) if batch.room]

    def offer(self) -> None:
        """Offer a batch to each live worker of cases that has none. Call it as often as needed."""
        if self._failure:
            raise self._failure
        with self._offering:
            if time.monotonic() < self._offered_at + _OFFER_EVERY_SECONDS or self._closing.is_set():
                return
            self._offered_at = time.monotonic()
            for queue in retry_on_outage(case_queues) - self._open.keys() - self._dismissed:
                self._offer(Batch(queue))

    def call(self, batch: Batch, request: Callable[[], Json]) -> None:
        """Count a call of the agent, have the batch's worker make it, and wait until it is over.

        The worker records the call. Where there is no record afterwards, the call was not made or
        was lost with its worker.
        """
        task, over = self._task, threading.Event()
        with task.budget_lock:
            if not batch.room or not self._allow_one_more(batch):
                return
            number = next(self._numbers)
            batch.out[number], batch.last_used = over, time.monotonic()
            task.write_spend(partial(_hand_over, batch, number, request()))
        while not (over.wait(1) or self._closing.is_set()):
            pass
        if self._failure or self._closing.is_set():
            raise self._failure or LeaseLost

    def dismiss(self, batch: Batch, problem: str) -> None:
        """Give a worker no more calls, and tell the task's owner why."""
        batch.room, batch.problem = 0, batch.problem or problem
        if batch.queue not in self._dismissed:
            self._dismissed.add(batch.queue)
            text = f"The worker {batch.queue} runs no cases of this task. {problem}"
            retry_on_outage(partial(self._task.announce, f"worker {batch.queue}", text))

    def close(self) -> None:
        """End every batch. A task that has been stopped settles them when it is resumed."""
        with self._offering:
            self._closing.set()
        if self._follower:
            self._follower.join()
        with suppress(LeaseLost, DBAPIError):
            for batch in list(self._open.values()):
                self._end(batch)

    def _offer(self, batch: Batch) -> None:
        task = self._task
        task.is_shared = True
        row = BatchRow(
            id=batch.id,
            task_id=task.id,
            token=task.lease.token,
            encrypted_workspace=encrypt(self._workspace()),
        )
        with task.fenced() as session:
            session.add(row)
        self._open[batch.queue] = batch
        publish(batch.id, BATCH, batch.queue)
        if self._follower is None:
            follow = partial(copy_context().run, self._follow)
            self._follower = threading.Thread(target=follow, daemon=True)
            self._follower.start()

    def _allow_one_more(self, batch: Batch) -> bool:
        """Count a call and raise the batch's allowance for it. False where money is short."""
        budget = self._task.budget
        usd = 0.0
        if budget.limits.max_cost_usd is not None:
            # Half of the money stays here, for the judge and for the task's own runs.
            pool = budget.usd_left + sum(self._unspent(each) for each in list(self._open.values()))
            share = pool / (2 * max(budget.concurrency, len(batch.out) + 1))
            usd = max(share * (len(batch.out) + 1) - self._unspent(batch), 0)
            if share <= _COST_MARGIN * budget.usd_a_case or usd > budget.usd_left:
                return False
        if not (reservation := budget.reserve(CallKind.AGENT, usd)):
            return False
        budget.release(reservation)
        batch.allowance_usd += usd
        self._reserve_unspent(batch)
        return True

    def _unspent(self, batch: Batch) -> float:
        return max(batch.allowance_usd - batch.counted.committed_usd, 0)

    def _reserve_unspent(self, batch: Batch) -> None:
        budget = self._task.budget
        if batch.reservation:
            budget.release(batch.reservation)
        unspent = self._unspent(batch)
        # The batch's own row says what stays set aside after a crash, so that is 0 here.
        batch.reservation = (
            budget.reserve_request(None, CallKind.AGENT, unspent, 0) if unspent else None
        )

    def _follow(self) -> None:
        try:
            while True:
                batches = list(self._open.values())
                is_busy = any(batch.room for batch in batches)
                if self._closing.wait(POLL_SECONDS if is_busy else _IDLE_POLL_SECONDS):
                    return
                if batches:
                    self._update(batches)
        except Exception as error:
            # The calls that waited then raise it, and none here waits for money in vain.
            with self._task.budget_lock:
                self._failure = error
                for batch in list(self._open.values()):
                    batch.room = 0
                    self._task.budget.hold(self._unspent(batch))
                    self._release(batch, list(batch.out))

    def _update(self, batches: Sequence[Batch]) -> None:
        out = [number for batch in batches for number in list(batch.out)]
        done, rows = retry_on_outage(partial(_read, [batch.id for batch in batches], out))
        for batch in batches:
            spent, room, problem, is_lost = rows[batch.id]
            if problem:
                self.dismiss(batch, problem)
            batch.room = 0 if batch.problem else room or 0
            with self._task.budget_lock:
                if spent != batch.counted:
                    self._count(batch, spent)
                    self._task.write_spend(partial(_note_counted, batch))
                self._release(batch, done & batch.out.keys())
                # A worker that is still opening its workspace, as during `setup`, is not idle.
                if room == 0:
                    batch.last_used = time.monotonic()
                is_idle = time.monotonic() > batch.last_used + _PATIENCE_SECONDS
                if is_lost or (not batch.out and (is_idle or batch.problem)):
                    self._end(batch)

    def _count(self, batch: Batch, spent: BatchSpend) -> None:
        self._task.budget.add(spent, batch.counted)
        batch.counted = spent

    def _release(self, batch: Batch, numbers: Iterable[int]) -> None:
        """Take calls off a batch, and free the money that it no longer needs."""
        for number in numbers:
            batch.out.pop(number).set()
        if not batch.out:
            batch.allowance_usd = batch.counted.committed_usd
        self._reserve_unspent(batch)
        self._task.budget_lock.notify_all()

    def _end(self, batch: Batch) -> None:
        with self._task.budget_lock:
            batch.room = 0
            # From here on its worker can write nothing, so what it has spent is final.
            self._count(batch, retry_on_outage(partial(_revoke, batch.id)))
            self._task.write_spend(partial(_remove, batch.id))
            del self._open[batch.queue]
            self._release(batch, list(batch.out))


def _hand_over(batch: Batch, number: int, request: Json, session: Session) -> None:
    row = update(BatchRow).filter_by(id=batch.id).values(allowance_usd=batch.allowance_usd)
    session.connection().execute(row)
    call = insert(BatchCall).values(batch_id=batch.id, number=number, request=request)
    session.connection().execute(call.on_conflict_do_nothing())


def _note_counted(batch: Batch, session: Session) -> None:
    session.execute(update(BatchRow).filter_by(id=batch.id).values(counted=batch.counted))


def _revoke(batch_id: UUID) -> BatchSpend:
    ended = update(BatchRow).filter_by(id=batch_id).values(has_ended=True)
    with transaction() as session:
        return session.scalars(ended.returning(BatchRow.spent)).one()


def _remove(batch_id: UUID, session: Session) -> None:
    session.execute(delete(BatchRow).filter_by(id=batch_id))


def _read(
    ids: Sequence[UUID], out: Sequence[int]
) -> tuple[set[int], dict[UUID, tuple[BatchSpend, int | None, str | None, bool]]]:
    """Return which of these calls are over, and each batch's spend, room, problem and loss."""
    over = select(BatchCall.number).where(
        BatchCall.batch_id.in_(ids), BatchCall.number.in_(out), BatchCall.is_over
    )
    # No worker could renew its lease while Postgres was down, so all get one more.
    was_up = func.pg_postmaster_start_time() < func.now() - timedelta(
        seconds=settings().lease_seconds
    )
    is_lost = BatchRow.has_ended | ((BatchRow.lease_expires_at < func.now()) & was_up)
    states = select(BatchRow.id, BatchRow.spent, BatchRow.room, BatchRow.problem, is_lost)
    with transaction() as session:
        # First, so that the spend that is read next includes these calls.
        done = set(session.scalars(over)) if out else set()
        rows = session.execute(states.where(BatchRow.id.in_(ids)))
        return done, {row[0]: (row[1], row[2], row[3], bool(row[4])) for row in rows}
