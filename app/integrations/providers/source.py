"""What every provider offers: a window's traces page by page, and then each of them whole."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

from app.integrations.providers.api import Api
from app.integrations.providers.failures import ProviderFailure
from app.integrations.providers.paging import Page, Row
from app.integrations.trace_formats.conversion import Converted, Reader, convert


@dataclass(frozen=True)
class Window:
    """Holds the traces that started at `start` or later, and before `end`."""

    start: datetime
    end: datetime

    @property
    def bounds(self) -> tuple[str, str]:
        return stamp(self.start), stamp(self.end)


@dataclass(frozen=True)
class Account:
    """The part of a provider that a connection reads."""

    url: str
    project: str | None = None
    workspace: str | None = None
    credentials: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass
class Fetched(Converted):
    # What this server could not add to them, such as costs.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, rows: list[Row], read: Reader, notes: Iterable[str] = ()) -> Self:
        converted = convert(rows, read)
        return cls(converted.spans, converted.scores, converted.reasons, list(notes))


class Source(ABC):
    """One version of a provider's API."""

    # A cursor means something only to the version that gave it.
    version: str
    # How many traces `fetch` takes at once. Each batch is stored before the next is asked for.
    batch: int
    # The field of a listed row that holds its trace's id.
    id_field: str
    # Whether its pages may be empty while more follow.
    is_sparse = False

    @abstractmethod
    def traces(self, window: Window, cursor: str | None) -> Page:
        """A row for each trace, newest first. The same cursor gives the same page again."""

    @abstractmethod
    def fetch(self, listed: list[Row]) -> Fetched:
        """Every span and score of those traces."""


@dataclass(frozen=True)
class Credential:
    name: str
    # Where the provider's own SDK looks for it.
    variable: str
    required: bool = True


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    default_url: str
    url_variables: tuple[str, ...]
    credentials: tuple[Credential, ...]
    # The account's fields that apply, beside its URL and credentials.
    needs_project: bool
    takes_workspace: bool
    headers: Callable[[Account], dict[str, str]]
    # Asks the server which version of the API it has.
    open: Callable[[Api, Account], Source]
    # What its SDK's setting may have at the end of the URL, and its routes have already.
    api_suffixes: tuple[str, ...]

    def base(self, url: str) -> str:
        suffix = next((suffix for suffix in self.api_suffixes if url.endswith(suffix)), "")
        # A host may itself be named "api".
        return url if url.endswith(f"/{suffix}") else url.removesuffix(suffix)


def bearer(account: Account) -> dict[str, str]:
    key = account.credentials.get("api_key")
    return {"Authorization": f"Bearer {key}"} if key else {}


def is_uuid(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text.lower()))


def around(rows: list[Row], time_field: str, margin: timedelta) -> Window:
    """Where to look for the other spans of listed traces, for servers that want a bound."""
    try:
        times = [datetime.fromisoformat(row[time_field]) for row in rows]
        times = [time.replace(tzinfo=time.tzinfo or UTC) for time in times]
        return Window(min(times) - margin, max(times) + margin)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ProviderFailure(f"The provider lists a trace without a sound {time_field}.") from None


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
