"""What every provider offers: a window's traces page by page, and then each of them whole."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

from app.integrations.providers.api import ProviderApi
from app.integrations.providers.failures import ProviderFailure
from app.integrations.providers.paging import ProviderRow, RowPage, value_at
from app.integrations.trace_formats import ConvertedRows, RowReader, convert


@dataclass(frozen=True)
class PullWindow:
    """The period of a pull: traces that started at `start` or later, and before `end`."""

    start: datetime
    end: datetime

    @property
    def bounds(self) -> tuple[str, str]:
        """The start and the end in ISO 8601."""
        return stamp(self.start), stamp(self.end)


@dataclass(frozen=True)
class ProviderAccount:
    """The server, project and credentials that a connection reads with."""

    url: str
    project: str | None = None
    workspace: str | None = None
    credentials: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass
class FetchedTraces(ConvertedRows):
    """The spans and scores of fetched traces, with notes for the user."""

    # What this server could not add to them, such as costs.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, rows: list[ProviderRow], read: RowReader, notes: Iterable[str] = ()) -> Self:
        """Convert a provider's rows with its reader."""
        converted = convert(rows, read)
        return cls(converted.spans, converted.scores, converted.reasons, list(notes))


class TraceSource(ABC):
    """A reader of traces for one version of a provider's API."""

    # A cursor means something only to the version that gave it.
    version: str
    # How many traces `fetch` takes at once. Each batch is stored before the next is asked for.
    batch: int
    # The field of a listed row that holds its trace's id.
    id_field: str
    # Whether its pages may be empty while more follow.
    is_sparse = False

    def by_trace(self, page: RowPage) -> dict[str, ProviderRow]:
        """Return a page's rows by their trace's id."""
        rows = {str(found): row for row in page.rows if (found := value_at(row, self.id_field))}
        if page.rows and not rows:
            raise ProviderFailure(f"The provider lists traces without a {self.id_field}.")
        return rows

    @abstractmethod
    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        """List a page of traces, newest first. The same cursor gives the same page again."""

    @abstractmethod
    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        """Fetch every span and score of the listed traces."""


@dataclass(frozen=True)
class Credential:
    """A secret that a provider needs, such as an API key."""

    name: str
    # Where the provider's own SDK looks for it.
    variable: str
    required: bool = True


@dataclass(frozen=True)
class TraceProvider:
    """A tracing service: its settings, and how to open a source for it."""

    name: str
    title: str
    default_url: str
    url_variables: tuple[str, ...]
    credentials: tuple[Credential, ...]
    # The account's fields that apply, beside its URL and credentials.
    needs_project: bool
    takes_workspace: bool
    headers: Callable[[ProviderAccount], dict[str, str]]
    # Asks the server which version of the API it has.
    open: Callable[[ProviderApi, ProviderAccount], TraceSource]
    # What its SDK's setting may have at the end of the URL, and its routes have already.
    api_suffixes: tuple[str, ...]
    # Where its SDK reads the workspace.
    workspace_variables: tuple[str, ...] = ()

    def base(self, url: str) -> str:
        """Return a URL without the API path that the provider's SDK may have in it."""
        suffix = next((suffix for suffix in self.api_suffixes if url.endswith(suffix)), "")
        # A host may itself be named "api".
        return url if url.endswith(f"/{suffix}") else url.removesuffix(suffix)


def bearer(account: ProviderAccount) -> dict[str, str]:
    """Return the Authorization header for the account's API key, if it has one."""
    key = account.credentials.get("api_key")
    return {"Authorization": f"Bearer {key}"} if key else {}


def is_uuid(text: str) -> bool:
    """Return whether text is a UUID with hyphens."""
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text.lower()))


def around(rows: list[ProviderRow], time_field: str, margin: timedelta) -> PullWindow:
    """Return the period of the rows' times plus a margin, in which to look for their spans."""
    try:
        times = [datetime.fromisoformat(row[time_field]) for row in rows]
        times = [time.replace(tzinfo=time.tzinfo or UTC) for time in times]
        return PullWindow(min(times) - margin, max(times) + margin)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ProviderFailure(f"The provider lists a trace without a sound {time_field}.") from None


def stamp(moment: datetime) -> str:
    """Return a time in ISO 8601, in UTC."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
