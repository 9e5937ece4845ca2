"""Braintrust: queries in SQL, or in the pipe syntax of data planes before 1.1.29."""

import json
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from app.core import clock
from app.integrations.providers.api import ProviderApi
from app.integrations.providers.failures import ProviderFailure, QueryRejected
from app.integrations.providers.paging import ProviderRow, RowPage, all_rows, page_of, value_at
from app.integrations.providers.source import (
    Credential,
    FetchedTraces,
    ProviderAccount,
    PullWindow,
    TraceProvider,
    TraceSource,
    around,
    bearer,
    is_uuid,
    stamp,
)
from app.integrations.trace_formats import read_braintrust


@dataclass
class _Sql(TraceSource):
    api: ProviderApi
    project_id: str

    version = "SQL"
    # Some plans allow only 20 queries a minute.
    batch = 100
    id_field = "root_span_id"
    whole_row = "*, estimated_cost() AS estimated_cost"
    list_marks = "()"

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        since, until = window.bounds
        roots = f"is_root AND created >= '{since}' AND created < '{until}'"
        return self.page("root_span_id, created", roots, cursor, 100)

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        ids = ", ".join(_literal(str(row["root_span_id"])) for row in listed)
        since = stamp(around(listed, "created", timedelta(days=1)).start)
        among = f"root_span_id IN {ids.join(self.list_marks)} AND created >= '{since}'"
        return FetchedTraces.of(
            all_rows(partial(self.page, self.whole_row, among), 1000), read_braintrust
        )

    def page(self, columns: str, condition: str, cursor: str | None, size: int) -> RowPage:
        # Without `preview_length`, Braintrust may shorten long inputs and outputs.
        query = self._query(columns, condition, cursor, size)
        reply = self.api.request("POST", "/btql", json={"query": query, "fmt": "json"})
        page = page_of(reply.body, "data", "cursor")
        return RowPage(page.rows, page.cursor or reply.headers.get("x-bt-cursor") or None)

    def _query(self, columns: str, condition: str, cursor: str | None, size: int) -> str:
        offset = f" OFFSET {_literal(cursor)}" if cursor else ""
        return (
            f"SELECT {columns} FROM project_logs({_literal(self.project_id)}, shape => 'spans') "
            f"WHERE {condition} ORDER BY _pagination_key DESC LIMIT {size}{offset} "
            "SETTINGS preview_length = -1"
        )


class _Pipes(_Sql):
    version = "BTQL"
    whole_row = "*"
    list_marks = "[]"

    def _query(self, columns: str, condition: str, cursor: str | None, size: int) -> str:
        return (
            f"select: {columns} | from: project_logs({_literal(self.project_id)}) spans "
            f"| filter: {condition} | sort: _pagination_key DESC | preview_length: -1 "
            f"| limit: {size}"
        ) + (f" | cursor: {json.dumps(cursor)}" if cursor else "")


def _literal(text: str) -> str:
    """Quote text for a query. Applications choose their own span ids, so any text may come."""
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))


def _open(api: ProviderApi, account: ProviderAccount) -> TraceSource:
    project_id = _project_id(api, account)
    source = _Sql(api, project_id)
    try:
        source.page(source.whole_row, f"created >= '{stamp(clock.now())}'", None, 1)
    except QueryRejected:
        return _Pipes(api, project_id)
    return source


def _project_id(api: ProviderApi, account: ProviderAccount) -> str:
    wanted = {"ids" if is_uuid(str(account.project)) else "project_name": account.project}
    found = page_of(api.get("/v1/project", org_name=account.workspace, **wanted), "objects").rows
    if not found:
        raise ProviderFailure(f"{api.name} has no project named {account.project}.")
    if len(found) > 1:
        raise ProviderFailure(
            f"Several of this key's organizations have a project named {account.project}. "
            "Name the organization as the connection's workspace."
        )
    return str(value_at(found[0], "id"))


PROVIDER = TraceProvider(
    name="braintrust",
    title="Braintrust",
    default_url="https://api.braintrust.dev",
    url_variables=("BRAINTRUST_API_URL",),
    credentials=(Credential("api_key", "BRAINTRUST_API_KEY"),),
    needs_project=True,
    takes_workspace=True,
    workspace_variables=("BRAINTRUST_ORG_NAME",),
    headers=bearer,
    open=_open,
    api_suffixes=("/v1",),
)
