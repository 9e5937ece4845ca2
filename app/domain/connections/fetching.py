"""Opens a connection, and fetches a window in batches of whole traces. It stores nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import shorten
from app.domain.connections.models import Bookmark, Connection
from app.domain.connections.registry import credentials_of
from app.integrations.providers import (
    CredentialsNeeded,
    CursorTracker,
    FetchedTraces,
    HtmlReply,
    NotAtProvider,
    ProviderAccount,
    ProviderApi,
    ProviderRow,
    PullWindow,
    QueryRejected,
    ReplyTooLarge,
    RowPage,
    TimeLimit,
    TraceProvider,
    TraceSource,
    provider_named,
)


@contextmanager
def open_source(connection: Connection, time_limit: TimeLimit) -> Iterator[TraceSource]:
    """Yield a connection's source of traces. Raises ProviderFailure.

    A failure about credentials, also one from within the block, says what is needed.
    """
    provider = provider_named(connection.provider)
    try:
        credentials = _credentials(connection, provider)
        account = ProviderAccount(
            connection.url, connection.source_project, connection.workspace, credentials
        )
        headers, secrets = provider.headers(account), list(credentials.values())
        with closing(ProviderApi(provider.title, account.url, headers, secrets, time_limit)) as api:
            yield provider.open(api, account)
    except CredentialsNeeded as need:
        names = " and ".join(credential.name for credential in provider.credentials)
        change = NextStep.CHANGE_CREDENTIALS.link(
            "Change its credentials", connection_id=connection.id, name=connection.name
        )
        raise CredentialsNeeded(
            f"{need} It needs a valid {names}, allowed to read traces. {change}."
        ) from None


def labelled(fetched: FetchedTraces, connection: Connection) -> FetchedTraces:
    """Add the connection's name to each span, since providers often lose the service's name."""
    for span in fetched.spans:
        span.resource = {**span.resource, "ratchet.connection": connection.name}
    return fetched


def _credentials(connection: Connection, provider: TraceProvider) -> dict[str, str]:
    if not connection.has_credentials and any(each.required for each in provider.credentials):
        raise CredentialsNeeded(f"The connection {connection.name} has no credentials.")
    try:
        return credentials_of(connection)
    except InvalidInput:
        raise CredentialsNeeded(
            f"The credentials of {connection.name} were encrypted under another RATCHET_SECRET_KEY."
        ) from None


class LimitReached(Exception):
    """The window holds more traces than were allowed."""


@dataclass(frozen=True)
class PulledBatch:
    """Some whole traces of a window."""

    # Where to go on from, once this batch is stored.
    bookmark: Bookmark
    fetched: FetchedTraces = field(default_factory=FetchedTraces)
    traces: int = 0
    # Listed, but not to be had. The notes say why.
    missed: int = 0


def fetch_window(
    source: TraceSource, window: PullWindow, start: Bookmark, limit: int
) -> Iterator[PulledBatch]:
    """Yield a window's traces from a bookmark on. Raises LimitReached or ProviderFailure."""
    start, page = _first_page(source, window, start)
    cursor, done, seen = start.cursor, start.done, set(start.done)
    cursors = CursorTracker(cursor, source.is_sparse)
    while True:
        rows = source.by_trace(page)
        waiting = [trace_id for trace_id in rows if trace_id not in seen]
        seen.update(waiting)
        while waiting:
            if limit <= 0:
                raise LimitReached
            size = min(source.batch, limit)
            taken, waiting = waiting[:size], waiting[size:]
            limit -= len(taken)
            for ids, fetched, missed in _fetch(source, rows, taken):
                done = [*done, *ids]
                bookmark = Bookmark(source.version, cursor, done)
                yield PulledBatch(bookmark, fetched, len(ids) - missed, missed)
        if (cursor := cursors.after(page)) is None:
            return
        # The next page may list some of them again.
        done = list(rows)
        yield PulledBatch(Bookmark(source.version, cursor, done))
        page = source.traces(window, cursor)


def _first_page(
    source: TraceSource, window: PullWindow, start: Bookmark
) -> tuple[Bookmark, RowPage]:
    """Return the bookmark's page, or the window's first if its cursor no longer works."""
    if start.version == source.version:
        try:
            return start, source.traces(window, start.cursor)
        except QueryRejected:
            if start.cursor is None:
                raise
    return Bookmark(source.version), source.traces(window, None)


def _fetch(
    source: TraceSource, rows: dict[str, ProviderRow], ids: list[str]
) -> Iterator[tuple[list[str], FetchedTraces, int]]:
    """Fetch traces, halving a batch that fails, so that one trace never costs the others."""
    try:
        fetched = source.fetch([rows[trace_id] for trace_id in ids])
    except (ReplyTooLarge, NotAtProvider) as failure:
        # Only a route for one trace can say that this trace is gone.
        if isinstance(failure, NotAtProvider) and (
            source.batch > 1 or isinstance(failure, HtmlReply)
        ):
            raise
        if len(ids) == 1:
            yield ids, FetchedTraces(notes=[_missing(ids[0], str(failure))]), 1
        else:
            yield from _fetch(source, rows, ids[: len(ids) // 2])
            yield from _fetch(source, rows, ids[len(ids) // 2 :])
        return
    arrived = {span.trace_id for span in fetched.spans}
    missed = [trace_id for trace_id in ids if trace_id not in arrived]
    fetched.notes.extend(
        _missing(trace_id, "The provider sent no span of it that can be read.")
        for trace_id in missed
    )
    yield ids, fetched, len(missed)


def _missing(trace_id: str, why: str) -> str:
    return f"The trace {shorten(trace_id, 200)} is missing. {why}"
