"""What a workflow works with while its worker holds a task: steps, paid calls and the lease."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property, partial
from typing import Any, Generic, overload
from uuid import UUID

from pydantic import ValidationError
from sqlalchemy import Interval, bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import Insert, insert
from sqlalchemy.orm import Session
from typing_extensions import TypeVar

from app.core.database import Json, Record, transaction
from app.core.errors import Conflict
from app.core.outages import retry_on_outage
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import digest
from app.core.typed_json import from_json, to_json
from app.domain.tasks.budget import Budget, Meter, Reservation
from app.domain.tasks.lifecycle import record_announcement, record_event
from app.domain.tasks.models import (
    BatchRow,
    Call,
    CallKind,
    Question,
    Step,
    Task,
    TaskProgress,
    TaskState,
    answer_step,
)
from app.domain.tasks.waits import Waits

log = logging.getLogger(__name__)

_T = TypeVar("_T")
_Response = TypeVar("_Response", covariant=True, default=Any)
_Input = TypeVar("_Input", covariant=True, default=object)

_ANY_JSON: Any = object
_PROGRESS_SECONDS = 0.25
_AGENT_OVERDUE_SECONDS = 20
# After a lost lease the successor may have written the same row. The fence then refuses.
_RECORD_STEP = insert(Step).on_conflict_do_nothing()
_RECORD_CALL = insert(Call).on_conflict_do_nothing()
# Built once, since these run for every step and call.
_EXTEND = (
    update(Task)
    .where(Task.id == bindparam("task_id"))
    .values(lease_expires_at=func.clock_timestamp() + bindparam("length", type_=Interval))
)
_FENCE = _EXTEND.where(Task.state == TaskState.RUNNING, Task.token == bindparam("held_token"))
_CLAIM = (
    _EXTEND.where(Task.state == TaskState.QUEUED)
    .values(state=TaskState.RUNNING, token=Task.token + 1)
    .returning(*Task.__table__.columns)
)

# A request's hash, and which repeat of it.
_CallKey = tuple[str, int]


@dataclass(frozen=True)
class Paid(Generic[_Response]):
    """What a call gave, and its whole cost, including what its meter has already charged."""

    response: _Response
    cost_usd: float | None = None
    tokens: int | None = None
    # Inserted together with the call's record. The response stays in memory, and this does not.
    row: Record | None = None


class LeaseLost(Exception):
    """The task was paused, cancelled or given up for dead. Its worker must write nothing more."""


@dataclass(frozen=True)
class Lease:
    """A worker's time-limited hold on a task. Every write checks that it is still valid."""

    task_id: UUID
    token: int

    def fence(self, session: Session, **changes: Any) -> None:
        """Renew the lease and change the task's row, or raise LeaseLost so that nothing commits."""
        held = {"task_id": self.task_id, "held_token": self.token, "length": lease_length()}
        if not session.connection().execute(_FENCE, {**held, **changes}).rowcount:
            raise LeaseLost

    def write(self, **changes: Any) -> None:
        """Do as `fence` does, in a transaction of its own that is retried during an outage."""

        def commit() -> None:
            with transaction() as session:
                self.fence(session, **changes)

        retry_on_outage(commit)


class NeedsInput(Exception):
    """The task must wait for a person's answer."""

    def __init__(self, question: Question) -> None:
        self.question = question


class OtherVersion(Conflict):
    """The task's stored input or steps were written by a Ratchet that this one cannot follow."""

    def __init__(self) -> None:
        super().__init__(
            "Another version of Ratchet began this task, and this one cannot resume it. "
            "Its records are kept. Start it again."
        )


class TaskRun(Generic[_Input]):
    """A task that this worker holds. It records steps and paid calls, so that none is repeated."""

    is_preview = False

    def __init__(self, task: Task, input_type: Any = object) -> None:
        self.id = task.id
        self.kind = task.kind
        self._stored_input, self._input_type = task.input, input_type
        # Where the programs that the task starts are looked for: in the caller's PATH, if given.
        self.shell_path: str = task.input.get("shell_path") or os.environ.get("PATH", os.defpath)
        self.lease = Lease(task.id, task.token)
        self.budget = Budget(task)
        self.processes = Processes()
        # Whether other workers record calls of this task too.
        self.is_shared = False
        self._steps: dict[str, Any] = {}
        self._calls: dict[_CallKey, object] = {}
        self._in_flight: set[_CallKey] = set()
        # Guards the budget, and is notified whenever money is freed.
        self.budget_lock = threading.Condition()
        self._calling = threading.local()
        self.waits = Waits()
        self._stage: str | None = None
        self._progress = TaskProgress("Starting")
        self._progress_lock = threading.Lock()
        self._progress_written = 0.0
        if task.token > 1:
            # First, so that no other worker records a call after the records are read.
            self._settle_batches()
            retry_on_outage(self.load_records)

    @cached_property
    def input(self) -> _Input:
        """What the task was started with."""
        given: _Input = _read(self._stored_input, self._input_type)
        return given

    @overload
    def step(self, name: str, work: Callable[[Session], None]) -> None: ...

    @overload
    def step(self, name: str, work: Callable[[Session], _T], returns: type[_T]) -> _T: ...

    def step(self, name: str, work: Callable[[Session], Any], returns: Any = object) -> Any:
        """Do the work once for the task, and return its result as the type that it `returns`.

        What the work writes commits with its result, or not at all. The session connects when it
        is first used, so slow work should come before that.
        """
        if name not in self._steps:
            with self.fenced() as session:
                result = to_json(work(session), returns)
                session.connection().execute(
                    _RECORD_STEP, {"task_id": self.id, "name": name, "result": result}
                )
            self._steps[name] = result
        # A first run must see exactly what a resumed one will read back.
        return _read(self._steps[name], returns)

    def call(
        self,
        kind: CallKind,
        request: Any,
        repeat: int,
        perform: Callable[[], Paid[_T]],
        reserve_usd: float | None = None,
        returns: type[_T] = _ANY_JSON,
        within: Meter | None = None,
    ) -> _T:
        """Pay for a request once, from any thread, and return its response as a `returns`.

        `reserve_usd` is the most that it can cost, where that is known. A call that is in flight
        at a crash stays charged. A response that is plain JSON needs no `returns`. A call that
        is part of another gives that one's meter as `within`, or it could wait for it forever.
        """
        key = (digest([kind, request]), repeat)
        reserve = (
            partial(self.budget.reserve_within, within.call) if within else self.budget.reserve
        )
        self._recorded(key)
        with self.budget_lock:
            while True:
                if (recorded := self._calls.get(key)) is not None:
                    return _read(recorded, returns)
                if key not in self._in_flight and (held := reserve(kind, reserve_usd)):
                    break
                self.budget_lock.wait()
            self._in_flight.add(key)
        outer = getattr(self._calling, "meter", None)
        meter = self._calling.meter = Meter(
            self.budget, self.budget_lock, self._try_write_spend, held, kind
        )
        try:
            self.write_spend()
            started = time.monotonic()
            watch = self.waits.on("the agent or its model", _AGENT_OVERDUE_SECONDS)
            with watch if kind is CallKind.AGENT else nullcontext():
                paid = perform()
            paid = replace(paid, response=to_json(paid.response, returns))
        except BaseException:
            with self.budget_lock:
                self.budget.release(held)
                meter.call = None
                self._end_call(key)
            if meter.requests:
                self._try_write_spend()
            raise
        finally:
            self._calling.meter = outer
        if within:
            with self.budget_lock:
                within.inner_usd += paid.cost_usd or 0
        return _read(self._settle(key, held, meter, paid, time.monotonic() - started), returns)

    def meter(self) -> Meter:
        """Return the meter of the call that this thread is making, or else one for a command."""
        current: Meter | None = getattr(self._calling, "meter", None)
        return current or Meter(self.budget, self.budget_lock, self._try_write_spend, None)

    def ask(self, question: Question) -> str:
        """Return a person's answer. Until there is one, the task waits and holds no worker."""
        if answer := self._steps.get(answer_step(question.key)):
            return str(answer["answer"])
        raise NeedsInput(question)

    def announce(self, key: str, text: str) -> None:
        """Tell the task's owner something, once for each key. The task does not wait."""
        with self.fenced() as session:
            record_announcement(session, self.id, key, text)

    def pause(self, seconds: float) -> None:
        """Sleep, and raise once the task has been stopped or is out of time."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 1:
            time.sleep(1)
            self.lease.write()
            self.budget.require_time()
        time.sleep(max(left, 0))

    def recorded_call(
        self, kind: CallKind, request: Any, repeat: int, returns: type[_T] = _ANY_JSON
    ) -> _T | None:
        """Return the response of a call that has been paid for, or None."""
        recorded = self._recorded((digest([kind, request]), repeat))
        return None if recorded is None else _read(recorded, returns)

    def has_call(self, kind: CallKind, request: Any, repeat: int) -> bool:
        """Return whether a call has been paid for."""
        return (digest([kind, request]), repeat) in self._calls

    @contextmanager
    def fenced(self) -> Iterator[Session]:
        """Open a transaction that commits only while this worker still holds the task."""
        with transaction() as session:
            yield session
            # Last, so that the row's lock never keeps the heartbeat waiting.
            self.lease.fence(session)

    def report(self, stage: str, done: int | None = None, total: int | None = None) -> None:
        """Show the progress. Within one stage it is written at most four times a second."""
        is_new, self._stage = stage != self._stage or done == total, stage
        if is_new or time.monotonic() > self._progress_written + _PROGRESS_SECONDS:
            with self._progress_lock:
                self._write_progress(TaskProgress(stage, done, total))
            self._progress_written = time.monotonic()

    def report_overdue(self) -> None:
        """Name in the progress whose answer is overdue, or take the name out once it has come."""
        with self._progress_lock:
            if self.waits.overdue != self._progress.waiting_for:
                self._write_progress(self._progress)

    def _write_progress(self, progress: TaskProgress) -> None:
        progress = replace(progress, waiting_for=self.waits.overdue)
        self.lease.write(progress=progress)
        self._progress = progress

    def write_spend(self, also: Callable[[Session], object] = lambda _: None) -> None:
        """Write the budget to the task's row, in one transaction with what `also` writes."""

        def commit() -> None:
            with transaction() as session:
                also(session)
                self.lease.fence(session, **self.budget.columns)

        # Under the lock, so that no thread writes an older total over a newer one.
        with self.budget_lock:
            retry_on_outage(commit)

    def load_records(self) -> None:
        """Read the steps and calls that the task has recorded so far."""
        with transaction() as session:
            for step in session.scalars(select(Step).where(Step.task_id == self.id)):
                self._steps[step.name] = step.result
            for call in session.scalars(select(Call).where(Call.task_id == self.id)):
                self._remember(call)

    def _settle(
        self, key: _CallKey, held: Reservation, meter: Meter, paid: Paid, seconds: float
    ) -> object:
        with self.budget_lock:
            try:
                cost_usd = self._charge(held, meter, paid)
                if meter.inner_usd:
                    # The forecast of a case's cost includes the calls within it.
                    cost_usd = (cost_usd or 0) + meter.inner_usd
                if self.budget.out_of_time:
                    self.write_spend()
                    self.budget.require_time()
                self.budget.learn(held.kind, seconds, cost_usd)
                row = {
                    "task_id": self.id,
                    "request_hash": key[0],
                    "repeat": key[1],
                    "kind": held.kind,
                    "response": paid.response,
                    "seconds": seconds,
                    "cost_usd": cost_usd,
                }
                retry_on_outage(lambda: self._record(row, paid.row))
                self._calls[key] = paid.response
                return paid.response
            finally:
                self._end_call(key)

    def _charge(self, held: Reservation, meter: Meter, paid: Paid) -> float | None:
        """Charge what the call's meter has not, and return all that the call is known to cost."""
        self.budget.release(held)
        meter.call = None
        cost_usd, tokens = paid.cost_usd, paid.tokens
        if cost_usd is None and held.is_bound:
            self.budget.hold(held.usd)
        if not meter.requests:
            # A scoring command that calls no model costs only time.
            if held.kind is not CallKind.SCORER:
                self.budget.charge(held.kind, tokens, cost_usd)
            return cost_usd
        more_usd = max((cost_usd or 0) - (meter.cost_usd or 0), 0)
        more_tokens = max((tokens or 0) - (meter.tokens or 0), 0)
        if more_usd or (cost_usd is not None and meter.cost_usd is None):
            self.budget.charge(held.kind, more_tokens or None, more_usd)
        return meter.cost_usd if cost_usd is None else max(cost_usd, meter.cost_usd or 0)

    def _end_call(self, key: _CallKey) -> None:
        self._in_flight.remove(key)
        self.budget_lock.notify_all()

    def _try_write_spend(self) -> None:
        with suppress(LeaseLost):
            self.write_spend()

    def _record(self, call: Json, row: Record | None) -> None:
        with transaction() as session:
            self.lease.fence(session, **self.budget.columns)
            session.connection().execute(_RECORD_CALL, call)
            if row:
                values = {name: it for name, it in vars(row).items() if name in row.__table__.c}
                session.connection().execute(_insert_into(type(row)), values)

    def _settle_batches(self) -> None:
        """Count what other workers spent for an earlier run of the task, which it never saw."""
        with transaction() as session:
            ended = update(BatchRow).filter_by(task_id=self.id).values(has_ended=True)
            left = session.execute(ended.returning(BatchRow.spent, BatchRow.counted)).all()
        for spent, counted in left:
            self.budget.add(spent, counted)
        if left:
            removal = delete(BatchRow).filter_by(task_id=self.id)
            self.write_spend(lambda session: session.execute(removal))

    def _recorded(self, key: _CallKey) -> object:
        """Return a call's stored response, which another worker may have written, or None."""
        if self.is_shared and key not in self._calls and (call := self._stored_call(key)):
            with self.budget_lock:
                self._remember(call)
        return self._calls.get(key)

    def _stored_call(self, key: _CallKey) -> Call | None:
        def read() -> Call | None:
            with transaction() as session:
                return session.get(Call, (self.id, *key))

        return retry_on_outage(read)

    def _remember(self, call: Call) -> None:
        if (key := (call.request_hash, call.repeat)) not in self._calls:
            self._calls[key] = call.response
            self.budget.learn(call.kind, call.seconds, call.cost_usd)


def claim(task_id: UUID) -> Task | None:
    """Take the lease on a queued task. Return None for any other, as for a duplicate message."""
    worker = f"{socket.gethostname()}:{os.getpid()}"
    with transaction() as session:
        claimed = {"task_id": task_id, "length": lease_length(), "worker": worker}
        row = session.connection().execute(_CLAIM, claimed).mappings().first()
        if row is None:
            return None
        record_event(session, task_id, TaskState.RUNNING, f"The worker {worker} took it.")
    return Task(**row)


def lease_length() -> timedelta:
    """Return how long a lease lasts unless it is renewed."""
    return timedelta(seconds=settings().lease_seconds)


@cache
def _insert_into(table: type[Record]) -> Insert:
    return insert(table).on_conflict_do_nothing()


def _read(stored: Any, kind: type[_T]) -> _T:
    try:
        return from_json(stored, kind)
    except ValidationError as error:
        log.warning("A stored record does not fit %s: %s", kind, error.errors(include_input=False))
        raise OtherVersion from None
