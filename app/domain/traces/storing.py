"""Stores spans and scores, and keeps their traces' summaries true.

Both functions work in the caller's transaction, and make the project's other writers wait for its
end. So commit each batch of a few thousand, and fetch or parse outside the transaction.
"""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.core.text import storable
from app.domain.traces import rows
from app.domain.traces.budget import lock_evidence, spend
from app.domain.traces.merging import merged
from app.domain.traces.models import ScoreRow
from app.domain.traces.outcome import IngestCounts
from app.domain.traces.packing import Packed, Rejected, checked_id, pack
from app.domain.traces.summarising import Summariser, Traces
from app.integrations.trace_formats import Score, Span, decoded, score as as_score

MOST_SPANS = 100_000
# A small request can grow without bound, since its spans share one resource.
LARGEST_BATCH = 4 * LARGEST_REQUEST
SCORE_BYTES = 200
_LONGEST_INDEX_ENTRY = 2400


def store_spans(session: Session, project_id: UUID, spans: Iterable[Span]) -> IngestCounts:
    """Spans may come in any order and any number of times. A bad one costs only itself.

    Raises EvidenceBudgetFull if the project is at its budget and the batch would add to it, and
    TooLarge past LARGEST_BATCH. Either way nothing is stored.
    """
    outcome = IngestCounts()
    arrived = _pack_all(spans, outcome)
    if not arrived:
        return outcome
    budget = lock_evidence(session, project_id)
    keys = rows.trace_keys(session, project_id, {packed.span.trace_id for packed in arrived})
    if full := rows.keys_of_long_traces(session, keys, MOST_SPANS):
        arrived = _without_overflow(session, full, arrived, outcome)
        left = {packed.span.trace_id for packed in arrived}
        keys = {trace_id: key for trace_id, key in keys.items() if trace_id in left}
    traces = rows.read_outlines(session, keys)
    replaced = _read_those_that_differ(session, keys, traces, arrived)
    changed = _take(traces, arrived, outcome)
    written = [packed for spans in changed.values() for packed in spans.values()]
    replaced = [old for old in replaced if old.span.span_id in changed.get(old.span.trace_id, ())]
    added = sum([new.size_bytes for new in written]) - sum([old.size_bytes for old in replaced])
    spend(session, budget, added)
    if written:
        rows.delete_spans(session, keys, [old.span for old in replaced])
        Summariser(session, project_id, list(changed)).write(keys, traces, changed)
    return outcome


def store_scores(session: Session, project_id: UUID, scores: Iterable[Score]) -> IngestCounts:
    """A score whose trace has not arrived waits for it. Raises EvidenceBudgetFull."""
    outcome, arrived = IngestCounts(), []
    for score in scores:
        try:
            arrived.append(_checked(score))
        except Rejected as reason:
            outcome.reasons[str(reason)] += 1
    if not arrived:
        return outcome
    budget = lock_evidence(session, project_id)
    outcome.trace_ids = {score.trace_id for score in arrived}
    known = {
        _identity(old): old for old in rows.read_scores(session, project_id, outcome.trace_ids)
    }
    count_before, changed = len(known), {}
    for score in arrived:
        old = known.get(_identity(score))
        is_current = old is None or score.version >= old.version
        if is_current and score != old:
            known[_identity(score)] = changed[_identity(score)] = score
        if is_current and (old is None or score.value != old.value):
            outcome.stored += 1
        else:
            outcome.known += 1
    spend(session, budget, SCORE_BYTES * (len(known) - count_before))
    if changed:
        _write_scores(session, project_id, list(changed.values()))
        keys = rows.trace_keys(session, project_id, {score.trace_id for score in changed.values()})
        Summariser(session, project_id, list(keys)).update(keys, rows.read_outlines(session, keys))
    return outcome


def _pack_all(spans: Iterable[Span], outcome: IngestCounts) -> list[Packed]:
    packed, size = [], 0
    for span in spans:
        try:
            packed.append(one := pack(span))
            size += one.size_bytes
        except Rejected as reason:
            outcome.reasons[str(reason)] += 1
        if size > LARGEST_BATCH:
            raise TooLarge(
                f"With its resource attributes repeated for each span, this batch is over "
                f"{LARGEST_BATCH // 2**20} MiB. Send fewer spans at a time, or shorter attributes."
            )
    return packed


def _without_overflow(
    session: Session, full: dict[str, int], arrived: list[Packed], outcome: IngestCounts
) -> list[Packed]:
    """Rejects the new spans of full traces here, since reading one whole takes a second."""
    of_full = [new.span for new in arrived if new.span.trace_id in full]
    known = {
        (old.span.trace_id, old.span.span_id) for old in rows.read_whole(session, full, of_full)
    }
    kept = [
        new
        for new in arrived
        if new.span.trace_id not in full or (new.span.trace_id, new.span.span_id) in known
    ]
    if overflow := len(arrived) - len(kept):
        outcome.reasons[_full_trace()] += overflow
    return kept


def _full_trace() -> str:
    return f"its trace already has {MOST_SPANS:,} spans"


def _read_those_that_differ(
    session: Session, keys: dict[str, int], traces: Traces, arrived: list[Packed]
) -> list[Packed]:
    """Puts them in place of their outlines, since a merge needs them whole."""
    differing = [
        new.span
        for new in arrived
        if (old := traces.get(new.span.trace_id, {}).get(new.span.span_id)) and _adds(new, old)
    ]
    whole = rows.read_whole(session, keys, differing)
    for old in whole:
        traces[old.span.trace_id][old.span.span_id] = old
    return whole


def _adds(new: Packed, old: Packed) -> bool:
    return new.fingerprint != old.fingerprint or new.span.version > old.span.version


def _take(traces: Traces, arrived: list[Packed], outcome: IngestCounts) -> Traces:
    """Adds the spans to their traces, and returns those that must be written."""
    changed: Traces = {}
    for new in arrived:
        trace_id, span_id = new.span.trace_id, new.span.span_id
        spans = traces.setdefault(trace_id, {})
        old = spans.get(span_id)
        if old is None and len(spans) >= MOST_SPANS:
            outcome.reasons[_full_trace()] += 1
            continue
        if old and _adds(new, old):
            new = merged(old, new)
        if old is None or _adds(new, old):
            spans[span_id] = changed.setdefault(trace_id, {})[span_id] = new
        if old and new.fingerprint == old.fingerprint:
            outcome.known += 1
        else:
            outcome.stored += 1
        outcome.trace_ids.add(trace_id)
    return changed


def _checked(score: Score) -> Score:
    value = as_score(score.value)
    if isinstance(score.value, str) and as_score(decoded(score.value)) is not None:
        raise Rejected("its value is a number in quotes, and text is no score")
    if value is None:
        raise Rejected("its value is not a finite number")
    if not 0 <= score.version < 2**63:
        raise Rejected("its version is out of range")
    trace_id, key = checked_id(score.trace_id, "trace id"), checked_id(score.key, "key")
    span_id = checked_id(score.span_id, "span id") if score.span_id else None
    source_id = checked_id(score.source_id, "source id") if score.source_id else None
    checked = Score(*storable([trace_id, key, value, span_id, source_id, score.version]))
    if len("".join(_identity(checked)).encode()) > _LONGEST_INDEX_ENTRY:
        raise Rejected("its key and ids together are too long")
    return checked


def _identity(score: Score) -> tuple[str, str, str, str]:
    return score.trace_id, score.key, score.span_id or "", score.source_id or ""


def _write_scores(session: Session, project_id: UUID, scores: list[Score]) -> None:
    names = ("trace_id", "key", "span_id", "source_id")
    shared = {"project_id": project_id, "received_at": clock.now()}
    statement = insert(ScoreRow)
    session.execute(
        statement.on_conflict_do_update(
            constraint="pk_scores",
            set_={name: statement.excluded[name] for name in ("value", "version")},
        ),
        [
            dict(zip(names, _identity(score), strict=True), value=score.value)
            | {"version": score.version, **shared}
            for score in scores
        ],
    )
