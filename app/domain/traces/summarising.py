"""Writes the summaries of traces whose evidence has changed."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.domain.traces import rows
from app.domain.traces.packing import Packed
from app.domain.traces.summary import Summary
from app.integrations.trace_formats.span import Score

# By trace id, then by span id.
Traces = dict[str, dict[str, Packed]]


def summarise(
    session: Session,
    project_id: UUID,
    traces: Traces,
    old_keys: dict[str, int],
    new_keys: dict[str, int],
) -> None:
    """It needs all of each trace's spans, but an outline of each is enough."""
    now = clock.now()
    scores: dict[str, list[Score]] = {}
    for score in rows.read_scores(session, project_id, traces):
        scores.setdefault(score.trace_id, []).append(score)

    def row(trace_id: str, key: int, summary: Summary) -> Json:
        values = summary.columns(scores.get(trace_id, ()))
        values.update(key=key, project_id=project_id, trace_id=trace_id)
        values.update(dated_at=values["started_at"] or now, changed_at=now)
        return values

    if new_keys:
        new = (row(it, key, Summary(traces[it].values())) for it, key in new_keys.items())
        rows.copy_summaries(session, new)
    old = {it: Summary(spans.values()) for it, spans in traces.items() if it in old_keys}
    leads = [summary.lead for summary in old.values()]
    outlines = [lead for lead in leads if not traces[lead.trace_id][lead.span_id].is_whole]
    for whole in rows.read_whole(session, old_keys, outlines):
        lead = old[whole.span.trace_id].lead
        lead.metadata, lead.attributes = whole.span.metadata, whole.span.attributes
        lead.resource = whole.span.resource
    rows.update_summaries(session, [row(it, old_keys[it], summary) for it, summary in old.items()])
