"""LangSmith: the v2 traces API, or the v1 runs query of self-hosted versions before 0.16."""

from functools import partial
from typing import Any
from urllib.parse import quote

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
    is_uuid,
)
from app.integrations.trace_formats import read_langsmith

_QUERY_TRACES = "/api/v2/traces/query"
_FIELDS = (
    *("id", "trace_id", "parent_run_ids", "name", "run_type", "tags", "start_time", "end_time"),
    *("status", "error", "inputs", "outputs", "feedback_stats"),
    *("prompt_tokens", "completion_tokens", "total_tokens", "total_cost"),
)
_V1_FIELDS = [*_FIELDS, "parent_run_id", "dotted_order", "extra"]
_V2_FIELDS = [name.upper() for name in (*_FIELDS, "is_root", "metadata", "thread_id")]


class _Traces(TraceSource):
    version = "v2 traces"
    batch = 1
    id_field = "root_run.id"

    def __init__(self, api: ProviderApi, project_id: str) -> None:
        self._api, self._project_id = api, project_id

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        since, until = window.bounds
        reply = self._api.post(
            _QUERY_TRACES,
            project_id=self._project_id,
            min_start_time=since,
            max_start_time=until,
            selects=["ID", "TOTAL_COST", "TOTAL_TOKENS"],
            page_size=100,
            cursor=cursor,
        )
        return page_of(reply, "items", "next_cursor")

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        rows = []
        for trace in listed:
            root_id = value_at(trace, self.id_field)
            for run in all_rows(partial(self._runs, str(root_id)), 100):
                # Only the listing has the trace's totals.
                rows.append(trace | {"root_run": run} if run.get("id") == root_id else run)
        return FetchedTraces.of(rows, read_langsmith)

    def _runs(self, trace_id: str, cursor: str | None, size: int) -> RowPage:
        reply = self._api.get(
            f"/api/v2/traces/{quote(trace_id, safe='')}/runs",
            project_id=self._project_id,
            selects=_V2_FIELDS,
            page_size=size,
            cursor=cursor,
        )
        return page_of(reply, "items", "next_cursor")


class _Runs(TraceSource):
    version = "v1 runs"
    batch = 1
    id_field = "id"

    def __init__(self, api: ProviderApi, project_id: str) -> None:
        self._api, self._project_id = api, project_id

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        since, until = window.bounds
        # `end_time` would bound when a run ended, and lose those that outlast the window.
        query = {"start_time": since, "filter": f'lt(start_time, "{until}")', "order": "desc"}
        return self._query(cursor, 100, is_root=True, select=["id"], **query)

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        queries = [partial(self._query, trace=root["id"], select=_V1_FIELDS) for root in listed]
        return FetchedTraces.of(
            [run for one in queries for run in all_rows(one, 100)], read_langsmith
        )

    def _query(self, cursor: str | None, size: int, **query: Any) -> RowPage:
        reply = self._api.post(
            "/api/v1/runs/query", session=[self._project_id], cursor=cursor, limit=size, **query
        )
        return page_of(reply, "runs", "cursors.next")


def _headers(account: ProviderAccount) -> dict[str, str]:
    tenant = {"X-Tenant-Id": account.workspace.strip()} if account.workspace else {}
    return {"X-API-Key": account.credentials["api_key"], **tenant}


def _open(api: ProviderApi, account: ProviderAccount) -> TraceSource:
    project_id = _project_id(api, str(account.project))
    try:
        api.post(_QUERY_TRACES, project_id=project_id, page_size=1)
    except NotAtProvider:
        return _Runs(api, project_id)
    return _Traces(api, project_id)


def _project_id(api: ProviderApi, project: str) -> str:
    if is_uuid(project):
        found = [api.get(f"/api/v1/sessions/{project}")]
    else:
        found = page_of({"projects": api.get("/api/v1/sessions", name=project)}, "projects").rows
    if not found or not value_at(found[0], "id"):
        raise ProviderFailure(
            f"{api.name} has no project named {project}. Check the name and the workspace."
        )
    return str(found[0]["id"])


PROVIDER = TraceProvider(
    name="langsmith",
    title="LangSmith",
    default_url="https://api.smith.langchain.com",
    url_variables=("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"),
    credentials=(Credential("api_key", "LANGSMITH_API_KEY"),),
    needs_project=True,
    takes_workspace=True,
    workspace_variables=("LANGSMITH_WORKSPACE_ID", "LANGCHAIN_WORKSPACE_ID"),
    headers=_headers,
    open=_open,
    api_suffixes=("/api/v1", "/api"),
)
