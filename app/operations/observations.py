"""What monitors saw. None of it ever changes."""

from functools import partial
from typing import Any
from uuid import UUID

from app.core.database import Json
from app.domain.agents import Agent
from app.domain.production import (
    Monitor,
    Observation,
    Series,
    SeriesView,
    Traffic,
    WindowComparison,
    series_view,
)
from app.domain.traces import TraceFilter, find_traces
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from app.operations.traces import as_seen_by
from schemas.common import PageQuerySchema
from schemas.comparisons import (
    ComparisonPageSchema,
    ComparisonQuerySchema,
    ObservationPageSchema,
    ObservationSchema,
    SeriesPageSchema,
    SeriesQuerySchema,
    SideQuerySchema,
)
from schemas.traces import TracePageSchema

_MONITOR = "/api/monitors/{monitor_id}"


@operation(f"GET {_MONITOR}/observations", request=PageQuerySchema, reply=ObservationPageSchema)
def list_observations(context: Context, monitor_id: UUID, **paging: Any) -> Page[Observation]:
    """List a monitor's checks, newest first, with a verdict for each accepted measurement."""
    its_own = Observation.monitor_id == Monitor.get(context.session, monitor_id).id
    return page(context.session, Observation, its_own, newest_first=True, **paging)


@operation("GET /api/observations/{observation_id}", reply=ObservationSchema)
def get_observation(context: Context, observation_id: UUID) -> Observation:
    """Show a monitor's check, with its verdicts, their reasons and the next thing to do."""
    return Observation.get(context.session, observation_id)


@operation(f"GET {_MONITOR}/series", request=SeriesQuerySchema, reply=SeriesPageSchema)
def list_series(
    context: Context, monitor_id: UUID, ongoing: bool, **paging: Any
) -> Page[SeriesView]:
    """List a monitor's series, newest first: one for each measurement and deployment."""
    conditions = [Series.monitor_id == Monitor.get(context.session, monitor_id).id]
    if ongoing:
        conditions.append(Series.closed_at.is_(None))
    found = page(context.session, Series, *conditions, newest_first=True, **paging)
    return found.shown_as(partial(series_view, context.session))


@operation(
    "GET /api/series/{series_id}/comparisons",
    request=ComparisonQuerySchema,
    reply=ComparisonPageSchema,
)
def list_comparisons(
    context: Context, series_id: UUID, closes_window: bool | None = None, **paging: Any
) -> Page[WindowComparison]:
    """List the looks at a series' windows, newest first."""
    conditions = [WindowComparison.series_id == Series.get(context.session, series_id).id]
    if closes_window is not None:
        conditions.append(WindowComparison.closes_window == closes_window)
    return page(context.session, WindowComparison, *conditions, newest_first=True, **paging)


@operation(
    "GET /api/comparisons/{comparison_id}/traces", request=SideQuerySchema, reply=TracePageSchema
)
def list_compared_traces(
    context: Context,
    comparison_id: UUID,
    side: str,
    limit: int,
    cursor: str | None,
    agent_id: UUID | None = None,
    reach: int | None = None,
    **filters: Any,
) -> Json:
    """List the traces of one side of a comparison, as they are stored now, newest first.

    Filter by `failed` or `min_latency_ms` to find those behind a regression.
    """
    comparison = WindowComparison.get(context.session, comparison_id)
    series, judgement = comparison.series, comparison.judgement
    cited = judgement.reference if side == "reference" else judgement.current
    if not (cited.traces and cited.coverage):
        return {"items": [], "next_cursor": None}
    traffic = Traffic.of_series(Monitor.get(context.session, series.monitor_id).agent, series)
    wanted = TraceFilter(**filters)
    wanted.require_one_revision(context.session, traffic.project_id, traffic.selector)
    conditions = [
        *traffic.during(cited.coverage.period),
        *wanted.conditions(traffic.selector),
    ]
    if series.measurement.definition.cohorts or traffic.prompt_revisions:
        conditions.append(traffic.revision.in_(cited.revisions))
    if agent_id:
        conditions.append(Agent.get(context.session, agent_id).effective_selector.condition())
    found = find_traces(
        context.session, traffic.project_id, *conditions, limit=limit, cursor=cursor, reach=reach
    )
    return vars(found) | {"items": [as_seen_by(traffic.selector, each) for each in found.traces]}
