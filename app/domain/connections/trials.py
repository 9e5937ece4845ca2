"""Tests a connection and previews its traces while a person waits. Nothing is stored."""

from dataclasses import dataclass, field

from app.domain.connections.fetching import LimitReached, fetch_window, labelled, open_source
from app.domain.connections.models import Bookmark, Connection
from app.domain.connections.windows import FIRST_WINDOW, given_window
from app.domain.traces import Selector, Trace, unstored_traces
from app.integrations.providers import ProviderFailure, PullWindow, TimeLimit

# The request's transaction stands idle meanwhile, and Postgres ends one that does for 20 s.
_SECONDS = 15


@dataclass(frozen=True)
class ConnectionTest:
    """Whether a connection works, and which version of the provider's API it found."""

    ok: bool
    message: str
    api: str | None = None


@dataclass
class TracePreview:
    """The traces at a provider that a selector would pick."""

    examined: int = 0
    items: list[Trace] = field(default_factory=list)
    # Whether the window holds traces beyond those examined.
    has_more: bool = False
    # What cut it short.
    failure: str | None = None


def try_connection(connection: Connection) -> ConnectionTest:
    """Test a connection by fetching one whole trace, since a key may be allowed only to list."""
    try:
        with open_source(connection, TimeLimit.of(_SECONDS)) as source:
            batches = fetch_window(source, given_window(None, None), Bookmark(), limit=1)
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


def preview_traces(
    connection: Connection, selector: Selector | None, window: PullWindow, max_traces: int
) -> TracePreview:
    """Return those of the window's newest traces that the selector would pick."""
    found = TracePreview()
    try:
        with open_source(connection, TimeLimit.of(_SECONDS)) as source:
            for batch in fetch_window(source, window, Bookmark(), max_traces):
                fetched = labelled(batch.fetched, connection)
                traces = unstored_traces(fetched.spans, fetched.scores)
                found.examined += len(traces)
                found.items += [one for one in traces if not selector or selector.matches(one)]
    except LimitReached:
        found.has_more = True
    except ProviderFailure as failure:
        found.failure = str(failure)
    found.items.sort(key=lambda trace: trace.started_at or window.start, reverse=True)
    return found
