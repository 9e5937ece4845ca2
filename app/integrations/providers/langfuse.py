"""Langfuse: the v2 observations API, or the traces API that self-hosted v3 still has."""

import json
from base64 import b64encode
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

from app.core import clock
from app.integrations.providers.api import ProviderApi
from app.integrations.providers.failures import NotAtProvider, ProviderFailure
from app.integrations.providers.paging import ProviderRow, RowPage, all_rows, page_of, value_at
from app.integrations.providers.source import (
    Credential,
    FetchedTraces,
    ProviderAccount,
    PullWindow,
    TraceProvider,
    TraceSource,
    around,
    stamp,
)
from app.integrations.trace_formats import read_langfuse

_OBSERVATIONS = "/api/public/v2/observations"
_TRACES = "/api/public/traces"
_FIELDS = "core,basic,time,io,metadata,model,usage,trace_context"
# Langfuse cuts metadata values to this length, unless they are asked for by key.
_CUT_AT = 200
_MOST_EXPANDED_KEYS = 50


class _Observations(TraceSource):
    version = "v2 observations"
    batch = 50
    id_field = "traceId"
    is_sparse = True

    def __init__(self, api: ProviderApi) -> None:
        self._api = api
        self._long_keys: set[str] = set()

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        since, until = window.bounds
        query = {"isRootObservation": True, "fromStartTime": since, "toStartTime": until}
        return self._page(_OBSERVATIONS, cursor, 100, fields="core", **query)

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        rows = self._observations(listed)
        if self._learns_long_keys(rows):
            rows = self._observations(listed)
        ids = ",".join(str(row["traceId"]) for row in listed)
        scores = partial(self._page, "/api/public/v3/scores", traceId=ids, fields="subject")
        try:
            return FetchedTraces.of(rows + all_rows(scores, 100, is_sparse=True), read_langfuse)
        except NotAtProvider:
            note = "This Langfuse has no v3 scores API, so its scores are missing. Upgrade it."
            return FetchedTraces.of(rows, read_langfuse, [note])

    def _observations(self, listed: list[ProviderRow]) -> list[ProviderRow]:
        ids = [row["traceId"] for row in listed]
        among = {"type": "stringOptions", "column": "traceId", "operator": "any of", "value": ids}
        query: dict[str, Any] = {
            "filter": json.dumps([among], separators=(",", ":")),
            # Without a bound it searches years, and each empty page counts toward the rate limit.
            "fromStartTime": stamp(around(listed, "startTime", timedelta(days=1)).start),
            "fields": _FIELDS,
            "expandMetadata": ",".join(sorted(self._long_keys)) or None,
        }
        return all_rows(partial(self._page, _OBSERVATIONS, **query), 1000, is_sparse=True)

    def _learns_long_keys(self, rows: list[ProviderRow]) -> bool:
        cut = {
            key
            for row in rows
            if isinstance(row.get("metadata"), dict)
            for key, value in row["metadata"].items()
            if isinstance(value, str) and len(value) >= _CUT_AT and key.isprintable()
        }
        news = sorted(cut - self._long_keys)[: _MOST_EXPANDED_KEYS - len(self._long_keys)]
        self._long_keys.update(news)
        return bool(news)

    def _page(self, path: str, cursor: str | None, size: int, **query: Any) -> RowPage:
        reply = self._api.get(path, cursor=cursor, limit=size, **query)
        return page_of(reply, "data", "meta.cursor")


class _Traces(TraceSource):
    version = "v1 traces"
    batch = 1
    id_field = "id"

    def __init__(self, api: ProviderApi) -> None:
        self._api = api

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        (since, until), number = window.bounds, int(cursor or 1)
        reply = self._api.get(
            _TRACES,
            fromTimestamp=since,
            toTimestamp=until,
            orderBy="timestamp.desc",
            fields="core",
            page=number,
            limit=100,
        )
        rows, pages = page_of(reply, "data").rows, value_at(reply, "meta.totalPages")
        if not isinstance(pages, int):
            raise ProviderFailure(f"{self._api.name} does not say how many pages there are.")
        if not rows and number == pages:
            raise ProviderFailure(f"{self._api.name} sent an empty page where it counts traces.")
        return RowPage(rows, str(number + 1) if number < pages else None)

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        paths = [f"{_TRACES}/{quote(str(row['id']), safe='')}" for row in listed]
        return FetchedTraces.of([self._api.get(path) for path in paths], read_langfuse)


def _headers(account: ProviderAccount) -> dict[str, str]:
    pair = "{public_key}:{secret_key}".format_map(account.credentials)
    return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}


def _open(api: ProviderApi, _: ProviderAccount) -> TraceSource:
    try:
        api.get(_OBSERVATIONS, limit=1, fields="core", fromStartTime=stamp(clock.now()))
    except NotAtProvider:
        return _Traces(api)
    return _Observations(api)


PROVIDER = TraceProvider(
    name="langfuse",
    title="Langfuse",
    default_url="https://cloud.langfuse.com",
    url_variables=("LANGFUSE_BASE_URL", "LANGFUSE_HOST"),
    credentials=(
        Credential("public_key", "LANGFUSE_PUBLIC_KEY"),
        Credential("secret_key", "LANGFUSE_SECRET_KEY"),
    ),
    needs_project=False,
    takes_workspace=False,
    headers=_headers,
    open=_open,
    api_suffixes=("/api/public",),
)
