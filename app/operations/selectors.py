"""Binding traces to agents."""

from typing import Any
from uuid import UUID

from sqlalchemy import Select, func, select

from app.core.database import Json
from app.domain.projects import Project
from app.domain.traces import IDENTITIES, Selector, Trace, find_traces
from app.operations.operation import Context, operation
from app.operations.traces import as_seen_by
from schemas.selectors import SelectorSchema
from schemas.traces import SelectorPreviewSchema

_SHOWN = 10


@operation(
    "POST /api/projects/{project_id}/selectors/preview",
    request=SelectorSchema,
    reply=SelectorPreviewSchema,
)
def preview_selector(context: Context, project_id: UUID, **given: Any) -> Json:
    """Try a selector on the stored traces.

    It shows how many it takes, the newest, and their commonest environments, releases and
    revisions. Nothing is changed.
    """
    session, selector = context.session, Selector(**given)
    in_project = Trace.project_id == Project.get(session, project_id).id
    counts = select(func.count().filter(selector.condition()), func.count()).where(in_project)
    matched, total = session.execute(counts).one()
    newest = find_traces(session, project_id, selector.condition(), limit=_SHOWN).traces
    preview = {
        "matched": matched,
        "total": total,
        "newest": [as_seen_by(selector, trace) for trace in newest],
    }
    for what in IDENTITIES:
        pairs: Select[Any, int] = select(
            selector.column(what).label("value"), func.count().label("traces")
        )
        commonest = pairs.group_by("value").order_by(func.count().desc(), "value")
        query = commonest.where(in_project, selector.condition()).limit(_SHOWN)
        preview[f"{what}s"] = session.execute(query).mappings().all()
    return preview
