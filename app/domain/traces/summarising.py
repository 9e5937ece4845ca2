"""Writes new spans, and the summaries of the traces whose evidence has changed."""

from collections.abc import Iterator
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.domain.traces import rows
from app.domain.traces.packing import Packed
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats import Score

# By trace id, then by span id.
Traces = dict[str, dict[str, Packed]]


class Summariser:
    """For the given traces, while the project's evidence is locked."""

    def __init__(self, session: Session, project_id: UUID, trace_ids: list[str]) -> None:
        self._session, self._project_id, self._now = session, project_id, clock.now()
        self._scores: dict[str, list[Score]] = {}
        for score in rows.read_scores(session, project_id, trace_ids):
            self._scores.setdefault(score.trace_id, []).append(score)

    def write(self, keys: dict[str, int], traces: Traces, changed: Traces) -> None:
        """Writes the changed spans. `keys` has the traces that were stored before."""
        new_ids = [trace_id for trace_id in changed if trace_id not in keys]
        new_keys = dict(zip(new_ids, rows.new_trace_keys(self._session, len(new_ids)), strict=True))
        summaries = []

        def spans() -> Iterator[Packed]:
            # Postgres takes in one trace's spans while Python works out its summary.
            for trace_id, its_spans in changed.items():
                yield from its_spans.values()
                if key := new_keys.get(trace_id):
                    summaries.append(self._row(key, TraceSummary(its_spans.values())))

        rows.copy_spans(self._session, keys | new_keys, spans())
        if summaries:
            rows.copy_summaries(self._session, summaries)
        self.update(keys, {it: traces[it] for it in changed if it in keys})

    def update(self, keys: dict[str, int], traces: Traces) -> None:
        """It needs all of each stored trace's spans, but an outline of each is enough."""
        summaries = {trace_id: TraceSummary(spans.values()) for trace_id, spans in traces.items()}
        outlines = {
            (span.trace_id, span.span_id): span
            for summary in summaries.values()
            for span in summary.labelled
            if not traces[span.trace_id][span.span_id].is_whole
        }
        for whole in rows.read_whole(self._session, keys, list(outlines.values())):
            span = outlines[whole.span.trace_id, whole.span.span_id]
            span.metadata, span.attributes = whole.span.metadata, whole.span.attributes
            span.resource = whole.span.resource
        updated = [self._row(keys[trace_id], summary) for trace_id, summary in summaries.items()]
        rows.update_summaries(self._session, updated)

    def _row(self, key: int, summary: TraceSummary) -> Json:
        trace_id = summary.lead.trace_id
        values = summary.columns(self._scores.get(trace_id, ()))
        values.update(key=key, project_id=self._project_id, trace_id=trace_id)
        values.update(dated_at=values["started_at"] or self._now, changed_at=self._now)
        return values
