"""Pulls a window from a connection, under a task."""

import math
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.errors import NotFound
from app.core.text import counted, storable
from app.domain.connections import windows
from app.domain.connections.fetching import (
    LimitReached,
    PulledBatch,
    fetch_window,
    labelled,
    open_source,
)
from app.domain.connections.models import Acquisition, Bookmark, Connection, StopReason
from app.domain.tasks import TaskRun
from app.domain.traces import EvidenceBudgetFull, budget_of, require_room, store_scores, store_spans
from app.integrations.providers import (
    CredentialsNeeded,
    ProviderFailure,
    PullWindow,
    RateLimited,
    TimeLimit,
    stamp,
)
from app.integrations.trace_formats import moment, nanoseconds

_MOST_NOTES = 20
_CANCEL_CHECK_SECONDS = 0.5
# After so long without a reply, the task's progress names the provider.
_OVERDUE_SECONDS = 3
_STOPS = {CredentialsNeeded: StopReason.CREDENTIALS, RateLimited: StopReason.RATE_LIMIT}


@dataclass(frozen=True)
class _Begun:
    id: UUID


def acquire(
    task: TaskRun,
    connection_id: UUID,
    window: PullWindow,
    max_traces: int,
    attempt: int = 1,
    seconds: float = math.inf,
) -> Acquisition:
    """Store up to so many of a window's traces, newest first. Call it outside any step.

    It goes on where the last acquisition of the same window stopped, and so does a resumed task.
    Whatever the provider does, it returns the record. Within a task, the same arguments give the
    same record again, so trying anew takes another `attempt`. After `seconds` it stops, partial.
    """
    name = f"acquire {connection_id} {'/'.join(window.bounds)} {attempt}"
    begun = task.step(name, partial(_begin, task.id, connection_id, window, max_traces), _Begun)
    pull = _Pull(task, begun.id, time.monotonic() + seconds)
    return pull.acquisition if pull.acquisition.finished_at else pull.run()


def _begin(
    task_id: UUID, connection_id: UUID, window: PullWindow, max_traces: int, session: Session
) -> _Begun:
    connection = Connection.get(session, connection_id)
    acquisition = Acquisition(
        connection_id=connection.id,
        task_id=task_id,
        origin=windows.origin_of(connection),
        since=window.start,
        until=window.end,
        max_traces=max_traces,
        bookmark=Bookmark(),
    )
    if earlier := windows.unfinished(session, connection, window):
        acquisition.continues_id, acquisition.bookmark = earlier.id, earlier.bookmark
        acquisition.missed_traces = earlier.missed_traces
        acquisition.notes, acquisition.reached = earlier.notes, earlier.reached
    session.add(acquisition)
    session.flush()
    return _Begun(acquisition.id)


class _Pull:
    def __init__(self, task: TaskRun, acquisition_id: UUID, deadline: float) -> None:
        self._task, self._id = task, acquisition_id
        self._time_limit = TimeLimit(
            lambda: min(task.budget.seconds_left, deadline - time.monotonic()),
            self._wait,
            partial(task.waits.on, seconds=_OVERDUE_SECONDS),
        )
        with transaction() as session:
            self.acquisition = self._record(session)
            self._connection = Connection.get(session, self.acquisition.connection_id)

    def run(self) -> Acquisition:
        try:
            self._pull()
        except LimitReached:
            limit = counted(self.acquisition.max_traces, "trace")
            return self._finish(
                StopReason.LIMIT, f"It reached its limit of {limit}, and more are left."
            )
        except EvidenceBudgetFull as full:
            return self._finish(StopReason.EVIDENCE_BUDGET, str(full))
        except ProviderFailure as failure:
            stop = _STOPS.get(type(failure), StopReason.PROVIDER)
            return self._finish(stop, str(failure), failure.retry_at)
        if missed := self.acquisition.missed_traces:
            why = f"{counted(missed, 'trace')} of this window could not be pulled."
            return self._finish(StopReason.MISSED_TRACES, why)
        return self._finish(None, None)

    def _pull(self) -> None:
        record = self.acquisition
        self._wait_until_allowed()
        window, start = PullWindow(record.since, record.until), record.bookmark or Bookmark()
        self._report()
        with open_source(self._connection, self._time_limit) as source:
            for batch in fetch_window(source, window, start, record.max_traces - record.traces):
                self._store(batch)
                self._report()

    def _wait_until_allowed(self) -> None:
        if self.acquisition.origin != windows.origin_of(self._connection):
            raise ProviderFailure("The connection was changed to lead elsewhere. Pull again.")
        with transaction() as session:
            require_room(budget_of(session, self._connection.project_id))
            paused_until = windows.paused_until(session, self._connection)
        if paused_until:
            seconds = (paused_until - clock.now()).total_seconds()
            if not self._time_limit.allows(seconds):
                until = stamp(paused_until.replace(microsecond=0))
                raise RateLimited(f"The provider asked for a pause until {until}.", paused_until)
            self._wait(seconds)

    def _store(self, batch: PulledBatch) -> None:
        """Store a batch. Its traces, the counts and the bookmark commit together."""
        fetched, now = labelled(batch.fetched, self._connection), nanoseconds(clock.now())
        for span in fetched.spans:
            # Where rows carry no version, the later reading is the truer one.
            span.version = span.version or now
        with self._task.fenced() as session:
            record = self._record(session)
            scores = store_scores(session, self._connection.project_id, fetched.scores)
            spans = store_spans(session, self._connection.project_id, fetched.spans)
            rejected = fetched.reasons + spans.reasons
            record.bookmark = batch.bookmark
            if starts := [span.start_ns for span in fetched.spans if span.start_ns]:
                oldest = max(moment(min(starts)), record.since)
                record.reached = min(oldest, record.reached or record.until)
            record.traces += batch.traces
            record.missed_traces += batch.missed
            record.new_spans += spans.stored
            record.known_spans += spans.known
            record.rejected_spans += rejected.total()
            record.scores += scores.stored + scores.known
            rejections = [f"A span was rejected: {reason}." for reason in rejected]
            notes = dict.fromkeys([*record.notes, *fetched.notes, *rejections])
            record.notes = list(notes)[:_MOST_NOTES]
        self.acquisition = record

    def _finish(
        self, stop: StopReason | None, message: str | None, retry_at: datetime | None = None
    ) -> Acquisition:
        with self._task.fenced() as session:
            record = self._record(session)
            record.stop, record.stop_message, record.retry_at = stop, storable(message), retry_at
            record.finished_at = clock.now()
            if stop in (None, StopReason.MISSED_TRACES):
                record.bookmark = None
        return record

    def _record(self, session: Session) -> Acquisition:
        record = session.get(Acquisition, self._id, with_for_update={"key_share": True})
        if record is None:
            raise NotFound("The connection was removed during the pull.")
        return record

    def _report(self) -> None:
        stage = f"Pulling traces from {self._connection.name}"
        self._task.report(stage, self.acquisition.traces, self.acquisition.max_traces)

    def _wait(self, seconds: float) -> None:
        self._task.report(f"Waiting to ask {self._connection.name} again")
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _CANCEL_CHECK_SECONDS))
            self._task.lease.write()  # Raises once the task is paused or cancelled.
        self._report()
