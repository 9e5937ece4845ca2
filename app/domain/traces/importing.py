"""Stores a batch from a trace file."""

from contextlib import suppress
from uuid import UUID

from sqlalchemy.orm import Session

from app.domain.traces.merging import merged
from app.domain.traces.outcome import IngestCounts
from app.domain.traces.packing import Rejected, pack
from app.domain.traces.storing import store_scores, store_spans
from app.integrations.trace_formats import ImportBatch, ImportCounts, ImportReport, Span


def store_batch(
    session: Session, project_id: UUID, batch: ImportBatch, report: ImportReport
) -> None:
    _count(store_spans(session, project_id, _with_versions_joined(batch.spans)), report)
    _count(store_scores(session, project_id, batch.scores), report.scores)


def _with_versions_joined(spans: list[Span]) -> list[Span]:
    """A run's `post` and its `patch` count as one span."""
    joined: list[Span] = []
    positions: dict[tuple[str, str], int] = {}
    for span in spans:
        position = positions.setdefault((span.trace_id, span.span_id), len(joined))
        if position < len(joined) and joined[position].version != span.version:
            # Storing gives the reason.
            with suppress(Rejected):
                joined[position] = merged(pack(joined[position]), pack(span)).span
                continue
        joined.append(span)
    return joined


def _count(outcome: IngestCounts, counts: ImportCounts) -> None:
    counts.stored += outcome.stored
    counts.known += outcome.known
    for reason, count in outcome.reasons.items():
        counts.reject(reason, count)
