"""Walks through a window at a provider, in batches of whole traces. It stores nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from app.core.text import shorten
from app.integrations.providers import (
    CursorTracker,
    FetchedTraces,
    HtmlReply,
    NotAtProvider,
    ProviderRow,
    PullWindow,
    QueryRejected,
    ReplyTooLarge,
    RowPage,
    TraceSource,
)


class LimitReached(Exception):
    """The window holds more traces than were allowed."""


@dataclass(frozen=True)
class Bookmark:
    """A page and the traces of it that are done, so that a limit may fall within a page."""

    version: str | None = None
    cursor: str | None = None
    done: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PulledBatch:
    # Where to go on from, once this batch is stored.
    bookmark: Bookmark
    fetched: FetchedTraces = field(default_factory=FetchedTraces)
    traces: int = 0
    # Listed, but not to be had. The notes say why.
    missed: int = 0


def walk(
    source: TraceSource, window: PullWindow, start: Bookmark, limit: int
) -> Iterator[PulledBatch]:
    """Ends with the window, or raises LimitReached or ProviderFailure."""
    start, page = _first_page(source, window, start)
    cursor, done, seen = start.cursor, start.done, set(start.done)
    trail = CursorTracker(cursor, source.is_sparse)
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
        if (cursor := trail.after(page)) is None:
            return
        # The next page may list some of them again.
        done = list(rows)
        yield PulledBatch(Bookmark(source.version, cursor, done))
        page = source.traces(window, cursor)


def _first_page(
    source: TraceSource, window: PullWindow, start: Bookmark
) -> tuple[Bookmark, RowPage]:
    """A cursor that has expired, or that another version gave, means starting over."""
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
    """Halves a batch that cannot be had, so that one trace never costs its neighbours."""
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
