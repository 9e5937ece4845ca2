"""Takes pushed spans and logs. It is no Operation, because OTLP has its own bodies and errors."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from uuid import UUID

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.core.errors import RatchetError, TooLarge, Unavailable
from app.core.locks import hold
from app.core.outages import REFUSED_WRITE_ADVICE, is_refused_write
from app.domain.access import Caller
from app.domain.traces import (
    EvidenceBudgetFull,
    GapReason,
    IngestCounts,
    choose_project,
    query,
    record_gap,
    store_logs,
    store_scores,
    store_spans,
)
from app.integrations.trace_formats import LogBatch, OtlpBatch, moment, nanoseconds
from app.operations.refused_writes import refused_writes

log = logging.getLogger(__name__)

_FIRST_NAME = "default"
# Under an exporter's usual 10 s, so that it hears that it should retry.
_WAIT_FOR_OTHER_WRITERS = "SET LOCAL lock_timeout = '8s'"


def receive_spans(caller: Caller, named_project: str | None, batch: OtlpBatch) -> IngestCounts:
    """Store a pushed batch in a transaction of its own. What it counts as stored is committed."""
    unread = IngestCounts(reasons=batch.rejected)
    if not batch.spans:
        return unread

    def store(session: Session, project_id: UUID) -> IngestCounts:
        return unread + store_spans(session, project_id, batch.spans)

    times = [span.start_ns for span in batch.spans]
    return _receive(caller, named_project, batch.spans[0].service, times, store)


def receive_logs(caller: Caller, named_project: str | None, batch: LogBatch) -> IngestCounts:
    """Store pushed GenAI events, as `receive_spans` stores spans."""
    unread = IngestCounts(reasons=batch.rejected)
    if not batch.logs and not batch.scores:
        return unread

    def store(session: Session, project_id: UUID) -> IngestCounts:
        # Logs are written before they are charged, so a refusal must undo them.
        with session.begin_nested():
            logs = store_logs(session, project_id, batch.logs)
            return unread + logs + store_scores(session, project_id, batch.scores)

    times = [log.event.time_ns for log in batch.logs] or [None]
    return _receive(caller, named_project, batch.service, times, store)


def _receive(
    caller: Caller,
    named_project: str | None,
    service: str | None,
    times: list[int | None],
    store: Callable[[Session, UUID], IngestCounts],
) -> IngestCounts:
    destination: list[UUID] = []
    with _retryable(destination, times), transaction() as session:
        query(session, _WAIT_FOR_OTHER_WRITERS)
        project_id = choose_project(session, caller, named_project, service or _FIRST_NAME)
        destination.append(project_id)
        # This lock has a queue. Those who wait for the budget's row race anew after each commit.
        hold(session, f"pushes to {project_id}")
        try:
            return store(session, project_id)
        except (EvidenceBudgetFull, TooLarge) as error:
            reason = GapReason.TOO_LARGE if isinstance(error, TooLarge) else GapReason.BUDGET
            record_gap(session, project_id, reason, *_period(times))
            refusal = error
    # Only now, so that the gap is committed.
    raise refusal


def record_oversized(caller: Caller, named_project: str | None) -> None:
    """Record a gap at the present for a request too large to read, which is never retried."""
    with suppress(RatchetError), transaction() as session:
        project_id = choose_project(session, caller, named_project, None)
        record_gap(session, project_id, GapReason.TOO_LARGE, clock.now(), clock.now())


def _period(times: list[int | None]) -> tuple[datetime, datetime]:
    """Return the period of a batch's records.

    It ends now at the latest, whatever the sender's clock.
    """
    now = nanoseconds(clock.now())
    starts = [min(max(time or now, 0), now) for time in times]
    return moment(min(starts)), moment(max(starts))


class _StoreFailed(Unavailable):
    retry_after_seconds = 2


@contextmanager
def _retryable(project_ids: list[UUID], times: list[int | None]) -> Iterator[None]:
    """Turn a database fault into a retryable error, since exporters drop a batch on a 500."""
    try:
        yield
    except SQLAlchemyError as error:
        log.warning("Spans were not stored: %s", str(error).partition("\n")[0])
        advice = ""
        if is_refused_write(error):
            refused_writes.note_refused(project_ids, _period(times))
            advice = f" {REFUSED_WRITE_ADVICE}"
        raise _StoreFailed(
            f"The database did not take the spans. Send them again.{advice}"
        ) from None
    refused_writes.note_stored()
