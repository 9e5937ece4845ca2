"""What a workflow works with while it holds a task: steps, paid calls and progress."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import Json, transaction
from app.core.outages import patiently
from app.core.processes import Processes
from app.core.text import digest, storable
from app.domain.tasks.budget import Budget
from app.domain.tasks.lease import Lease
from app.domain.tasks.models import Call, CallKind, Step, Task
from app.domain.tasks.questions import NeedsInput, Question, answer_step

_PROGRESS_SECONDS = 0.25
# After a lost lease the successor may have written the same row. The fence then refuses.
_RECORD_STEP = insert(Step).on_conflict_do_nothing()
_RECORD_CALL = insert(Call).on_conflict_do_nothing()


@dataclass(frozen=True)
class Paid:
    response: Json
    cost_usd: float | None = None


class TaskRun:
    def __init__(self, task: Task) -> None:
        self.id = task.id
        self.input = task.input
        self.lease = Lease(task.id, task.token)
        self.budget = Budget(task)
        self.processes = Processes()
        self._steps: dict[str, Json] = {}
        self._calls: dict[tuple[str, int], Json] = {}
        self._progress: Json = {}
        self._progress_written = 0.0
        if task.token > 1:
            patiently(self._recall)

    def step(self, name: str, work: Callable[[Session], Json]) -> Json:
        """Does the work once for the task. What it writes commits with its result, or not at all.

        The session connects when it is first used, so slow work should come before that.
        """
        if name not in self._steps:
            with self.fenced() as session:
                result = _as_stored(work(session))
                session.connection().execute(
                    _RECORD_STEP, {"task_id": self.id, "name": name, "result": result}
                )
            self._steps[name] = result
        return self._steps[name]

    def call(self, kind: CallKind, request: Any, repeat: int, perform: Callable[[], Paid]) -> Json:
        """Pays for a request once. One that is in flight at a crash stays charged."""
        request_hash = digest([kind, request])
        if (recorded := self._calls.get((request_hash, repeat))) is not None:
            return recorded
        self.budget.charge(kind)
        self.lease.write(calls=self.budget.calls, brain_calls=self.budget.brain_calls)
        started = time.monotonic()
        paid = perform()
        self.budget.require_time()
        seconds, response = time.monotonic() - started, _as_stored(paid.response)
        self.budget.learn(kind, seconds, paid.cost_usd)
        self.budget.pay(paid.cost_usd)
        row = {
            "task_id": self.id,
            "request_hash": request_hash,
            "repeat": repeat,
            "kind": kind,
            "response": response,
            "seconds": seconds,
            "cost_usd": paid.cost_usd,
        }
        patiently(lambda: self._record(row))
        self._calls[request_hash, repeat] = response
        return response

    def ask(self, question: Question) -> str:
        """A person's answer. Until there is one, the task waits and holds no worker."""
        if answer := self._steps.get(answer_step(question.key)):
            return str(answer["answer"])
        raise NeedsInput(question)

    def has_call(self, kind: CallKind, request: Any, repeat: int) -> bool:
        return (digest([kind, request]), repeat) in self._calls

    @contextmanager
    def fenced(self) -> Iterator[Session]:
        """A transaction that commits only while this worker still holds the task."""
        with transaction() as session:
            yield session
            # Last, so that the row's lock never keeps the heartbeat waiting.
            self.lease.fence(session)

    def report(self, stage: str, done: int | None = None, total: int | None = None) -> None:
        is_news = stage != self._progress.get("stage") or done == total
        self._progress = {"stage": stage, "done": done, "total": total}
        if is_news or time.monotonic() > self._progress_written + _PROGRESS_SECONDS:
            self.lease.write(progress=self._progress)
            self._progress_written = time.monotonic()

    def _record(self, call: Json) -> None:
        with transaction() as session:
            self.lease.fence(session, cost_usd=self.budget.cost_usd)
            session.connection().execute(_RECORD_CALL, call)

    def _recall(self) -> None:
        with transaction() as session:
            for step in session.scalars(select(Step).where(Step.task_id == self.id)):
                self._steps[step.name] = step.result
            for call in session.scalars(select(Call).where(Call.task_id == self.id)):
                self._calls[call.request_hash, call.repeat] = call.response
                self.budget.learn(call.kind, call.seconds, call.cost_usd)


def _as_stored(value: Json) -> Json:
    """A first run must see exactly what a resumed one will read back."""
    stored: Json = json.loads(json.dumps(storable(value)))
    return stored
