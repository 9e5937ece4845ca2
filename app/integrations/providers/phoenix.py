"""Arize Phoenix: its REST API, and GraphQL for the costs that it computes."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

from app.core.text import shorten
from app.integrations.providers.api import ProviderApi
from app.integrations.providers.failures import (
    CredentialsNeeded,
    NotAtProvider,
    ProviderFailure,
    QueryRejected,
)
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
)
from app.integrations.trace_formats import Span, amount, read_phoenix

# Ids go into the URL, which proxies limit to about 8 KB.
_IDS_A_REQUEST = 200
_COST = "costSummary { total { cost } }"
_COSTS = f"{_COST} spans(first: $spans) {{ edges {{ node {{ spanId {_COST} }} }} }}"


@dataclass
class _Traces(TraceSource):
    api: ProviderApi
    project_path: str

    version = "traces"
    # GraphQL allows 50 aliases in a query.
    batch = 50
    id_field = "trace_id"

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        """List a page of traces, including those whose root never arrived."""
        return self._page("traces", cursor, 100, **_within(window))

    def fetch(self, listed: list[ProviderRow]) -> FetchedTraces:
        ids = [str(row["trace_id"]) for row in listed]
        rows = self._spans(ids, listed)
        trace_of = {
            str(value_at(row, "context.span_id")): value_at(row, "context.trace_id") for row in rows
        }
        notes: list[str] = []
        for annotation in self._annotations("span", list(trace_of), notes):
            rows.append(annotation | {"trace_id": trace_of.get(str(annotation.get("span_id")))})
        rows += self._annotations("trace", ids if rows else [], notes)
        fetched = FetchedTraces.of(rows, read_phoenix, notes)
        if fetched.spans and not _add_costs(self.api, fetched.spans):
            fetched.notes.append("This Phoenix does not give the costs that it computes.")
        return fetched

    def _spans(self, ids: list[str], listed: list[ProviderRow]) -> list[ProviderRow]:
        return all_rows(partial(self._page, "spans", trace_id=ids), 1000)

    def _annotations(self, subject: str, ids: list[str], notes: list[str]) -> list[ProviderRow]:
        rows = []
        try:
            for at in range(0, len(ids), _IDS_A_REQUEST):
                query: dict[str, Any] = {f"{subject}_ids": ids[at : at + _IDS_A_REQUEST]}
                rows += all_rows(partial(self._page, f"{subject}_annotations", **query), 1000)
        except NotAtProvider:
            notes.append(f"This Phoenix does not give {subject} annotations.")
        return rows

    def _page(self, what: str, cursor: str | None, size: int, **query: Any) -> RowPage:
        reply = self.api.get(f"{self.project_path}/{what}", cursor=cursor, limit=size, **query)
        return page_of(reply, "data", "next_cursor")


class _Spans(_Traces):
    """The source for Phoenix before 13.15, which cannot list traces.

    Some of those versions ignore the filter by trace, so times bound the search too.
    """

    version = "spans"

    def traces(self, window: PullWindow, cursor: str | None) -> RowPage:
        """List traces from all spans, since a root may have a remote parent or never arrive."""
        page = self._page("spans", cursor, 200, **_within(window))
        traces: dict[str, list[ProviderRow]] = {}
        for span in page.rows:
            traces.setdefault(str(value_at(span, "context.trace_id")), []).append(span)
        rows = [
            {
                "trace_id": trace_id,
                "start_time": min(str(span.get("start_time")) for span in spans),
                "end_time": max(str(span.get("end_time")) for span in spans),
            }
            for trace_id, spans in traces.items()
        ]
        return RowPage(rows, page.cursor)

    def _spans(self, ids: list[str], listed: list[ProviderRow]) -> list[ProviderRow]:
        margin = timedelta(minutes=10)
        window = PullWindow(
            around(listed, "start_time", margin).start, around(listed, "end_time", margin).end
        )

        def their_own(cursor: str | None, size: int) -> RowPage:
            page = self._page("spans", cursor, size, trace_id=ids, **_within(window))
            rows = [row for row in page.rows if value_at(row, "context.trace_id") in ids]
            return RowPage(rows, page.cursor)

        return all_rows(their_own, 1000, is_sparse=True)


def _within(window: PullWindow) -> dict[str, str]:
    return dict(zip(("start_time", "end_time"), window.bounds, strict=True))


def _add_costs(api: ProviderApi, spans: list[Span]) -> bool:
    """Fill unknown costs with those that Phoenix computes. Return whether it gave them."""
    sizes = Counter(span.trace_id for span in spans)
    aliases = {trace_id: f"t{number}" for number, trace_id in enumerate(sizes)}
    declared = " ".join(f"${alias}: String!" for alias in aliases.values())
    asked = " ".join(
        f"{a}: getTraceByOtelId(traceId: ${a}) {{ {_COSTS} }}" for a in aliases.values()
    )
    variables = {"spans": max(sizes.values())} | {alias: id_ for id_, alias in aliases.items()}
    try:
        reply = api.post(
            "/graphql", query=f"query($spans: Int! {declared}) {{ {asked} }}", variables=variables
        )
    except (NotAtProvider, CredentialsNeeded, QueryRejected):
        return False
    computed = {}
    for trace_id, alias in aliases.items():
        edges = value_at(reply, f"data.{alias}.spans.edges")
        for edge in edges if isinstance(edges, list) else ():
            computed[trace_id, str(value_at(edge, "node.spanId"))] = _cost(value_at(edge, "node"))
    present = {(span.trace_id, span.span_id) for span in spans}
    for span in spans:
        if span.cost_usd is None:
            span.cost_usd = computed.get((span.trace_id, span.span_id))
        if (span.trace_id, span.parent_id) not in present:
            span.trace_cost_usd = _cost(value_at(reply, f"data.{aliases[span.trace_id]}"))
    return not value_at(reply, "errors")


def _cost(node: Any) -> float | None:
    """Return a node's cost, or None for the 0 of a model that Phoenix has no price for."""
    return amount(value_at(node, "costSummary.total.cost")) or None


def _open(api: ProviderApi, account: ProviderAccount) -> TraceSource:
    def projects(cursor: str | None, size: int) -> RowPage:
        return page_of(api.get("/v1/projects", cursor=cursor, limit=size), "data", "next_cursor")

    # By id, since its routes cannot take a name that holds a slash.
    known = all_rows(projects, 1000)
    ids = [row.get("id") for row in known if account.project in (row.get("name"), row.get("id"))]
    if not ids:
        names = shorten(", ".join(str(row.get("name")) for row in known), 300)
        raise ProviderFailure(
            f"{api.name} has no project named {account.project}. It has: {names}."
        )
    path = f"/v1/projects/{quote(str(ids[0]), safe='')}"
    try:
        api.get(f"{path}/traces", limit=1)
    except NotAtProvider:
        return _Spans(api, path)
    return _Traces(api, path)


PROVIDER = TraceProvider(
    name="phoenix",
    title="Phoenix",
    default_url="http://localhost:6006",
    url_variables=("PHOENIX_COLLECTOR_ENDPOINT",),
    credentials=(Credential("api_key", "PHOENIX_API_KEY", required=False),),
    needs_project=True,
    takes_workspace=False,
    headers=bearer,
    open=_open,
    api_suffixes=("/v1/traces", "/v1"),
)
