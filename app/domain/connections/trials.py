"""Looks at a provider while a person waits. Nothing is stored."""

from contextlib import suppress
from dataclasses import dataclass, field

from app.domain.connections.models import Connection
from app.domain.connections.opening import labelled, opened
from app.domain.connections.walking import Bookmark, LimitReached, walk
from app.domain.connections.windows import FIRST_WINDOW, given_window
from app.domain.traces import Packed, Rejected, Selector, Trace, TraceSummary, pack
from app.integrations.providers import FetchedTraces, ProviderFailure, PullWindow, TimeLimit

# The request's transaction stands idle meanwhile, and Postgres ends one that does for 20 s.
_SECONDS = 15


@dataclass(frozen=True)
class ConnectionTest:
    ok: bool
    message: str
    api: str | None = None


@dataclass
class Preview:
    examined: int = 0
    items: list[Trace] = field(default_factory=list)
    # Whether the window holds traces beyond those examined.
    has_more: bool = False
    # What cut it short.
    failure: str | None = None


def try_connection(connection: Connection) -> ConnectionTest:
    """Fetches one trace whole, since a key may be allowed to list but not to read."""
    try:
        with opened(connection, TimeLimit.of(_SECONDS)) as source:
            batches = walk(source, given_window(None, None), Bookmark(), limit=1)
            first = next((batch for batch in batches if batch.traces or batch.missed), None)
    except ProviderFailure as failure:
        return ConnectionTest(False, str(failure))
    if first and first.missed:
        return ConnectionTest(False, " ".join(first.fetched.notes), source.version)
    found = (
        f"It works, and has {'' if first else 'no '}traces from the past {FIRST_WINDOW.days} days."
    )
    return ConnectionTest(
        True, " ".join([found, *(first.fetched.notes if first else ())]), source.version
    )


def preview(
    connection: Connection, selector: Selector | None, window: PullWindow, max_traces: int
) -> Preview:
    """Those of the window's newest traces that the selector would pick, as they would be stored."""
    found = Preview()
    try:
        with opened(connection, TimeLimit.of(_SECONDS)) as source:
            for batch in walk(source, window, Bookmark(), max_traces):
                traces = _summaries(labelled(batch.fetched, connection))
                found.examined += len(traces)
                found.items += [one for one in traces if not selector or selector.matches(one)]
    except LimitReached:
        found.has_more = True
    except ProviderFailure as failure:
        found.failure = str(failure)
    found.items.sort(key=lambda trace: trace.started_at or window.start, reverse=True)
    return found


def _summaries(fetched: FetchedTraces) -> list[Trace]:
    traces: dict[str, dict[str, Packed]] = {}
    for span in fetched.spans:
        with suppress(Rejected):
            packed = pack(span)
            traces.setdefault(span.trace_id, {})[span.span_id] = packed
    return [
        Trace(
            trace_id=trace_id,
            **TraceSummary(list(spans.values())).columns(
                [score for score in fetched.scores if score.trace_id == trace_id]
            ),
        )
        for trace_id, spans in traces.items()
    ]
