"""Which window to pull, and which earlier acquisition to go on from."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session, lazyload

from app.core import clock
from app.core.errors import InvalidInput
from app.core.text import digest
from app.domain.connections.models import Acquisition, Connection
from app.integrations.providers import PullWindow

FIRST_WINDOW = timedelta(days=7)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def origin_of(connection: Connection) -> str:
    """Return a digest of where a connection leads."""
    return digest([connection.url, connection.source_project, connection.workspace])


def given_window(since: datetime | None, until: datetime | None) -> PullWindow:
    """Return the window that a person asks for. It ends now at the latest."""
    end = min(until or clock.now(), clock.now())
    if min(since or end, end) < _EPOCH:
        raise InvalidInput("A window cannot reach back before 1970.")
    start = since or end - FIRST_WINDOW
    if start >= end:
        raise InvalidInput("since must be in the past, and before until.")
    return PullWindow(start.astimezone(UTC), end.astimezone(UTC))


def next_window(session: Session, connection: Connection) -> PullWindow:
    """Return the latest window if it is unfinished, or else what is new, with the overlap."""
    if (latest := _latest(session, connection)) and latest.can_continue:
        return PullWindow(latest.since, latest.until)
    covered_until = _covered_until(session, connection)
    if covered_until is None:
        return given_window(None, None)
    return given_window(covered_until - timedelta(minutes=connection.overlap_minutes), None)


def unfinished(session: Session, connection: Connection, window: PullWindow) -> Acquisition | None:
    """Return the latest acquisition of a window, if it can be continued."""
    same = (Acquisition.since == window.start, Acquisition.until == window.end)
    latest = _latest(session, connection, *same)
    return latest if latest and latest.can_continue else None


def latest_acquisitions(
    session: Session, connection: Connection, since: datetime, until: datetime
) -> list[Acquisition]:
    """Return each window's latest finished acquisition, or else its latest, within a period."""
    window = (Acquisition.since, Acquisition.until)
    query = (
        select(Acquisition)
        .options(lazyload(Acquisition.task))
        .where(*_of(connection), Acquisition.until > since, Acquisition.since < until)
        .ext(distinct_on(*window))
        .order_by(*window, Acquisition.bookmark.is_not(None), Acquisition.position.desc())
    )
    return list(session.scalars(query))


def paused_until(session: Session, connection: Connection) -> datetime | None:
    """Return the end of a pause that the provider asked an earlier acquisition for."""
    ahead = Acquisition.retry_at > clock.now()
    return session.scalar(select(func.max(Acquisition.retry_at)).where(*_of(connection), ahead))


def _covered_until(session: Session, connection: Connection) -> datetime | None:
    """Return how far finished windows reach without a gap from the first that was pulled."""
    finished = select(Acquisition.since, Acquisition.until).where(
        *_of(connection), Acquisition.bookmark.is_(None)
    )
    windows = session.execute(finished.order_by(Acquisition.position)).all()
    if not windows:
        return None
    _, reach = windows[0]
    for since, until in sorted(windows):
        if since <= reach:
            reach = max(reach, until)
    return reach


def _latest(
    session: Session, connection: Connection, *conditions: ColumnElement[bool]
) -> Acquisition | None:
    query = select(Acquisition).where(*_of(connection), *conditions)
    return session.scalar(query.order_by(Acquisition.position.desc()).limit(1))


def _of(connection: Connection) -> tuple[ColumnElement[bool], ...]:
    return Acquisition.connection_id == connection.id, Acquisition.origin == origin_of(connection)
