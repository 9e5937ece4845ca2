"""Stores spans and scores, and keeps their traces' summaries up to date.

Storing works in the caller's transaction, and makes the project's other writers wait for its end.
So commit each batch of a few thousand, and fetch or parse outside the transaction.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from uuid import UUID

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import Json
from app.core.errors import TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.core.text import storable
from app.domain.traces import rows
from app.domain.traces.budget import lock_evidence, spend
from app.domain.traces.logs import (
    SpanAddress,
    has_waiting_logs,
    keep_waiting_logs,
    take_waiting_logs,
)
from app.domain.traces.models import ScoreRow
from app.domain.traces.packing import Packed, Rejected, checked_id, merged, pack
from app.domain.traces.signatures import signature_of, signature_size, texts_of
from app.domain.traces.summary import TraceSummary
from app.integrations.trace_formats import (
    ImportBatch,
    ImportCounts,
    ImportReport,
    Score,
    Span,
    SpanEvent,
    SpanLog,
    decoded,
    score as as_score,
    with_events,
)

MOST_SPANS = 100_000
# A small request can grow without bound, since its spans share one resource.
LARGEST_BATCH = 4 * LARGEST_REQUEST
SCORE_BYTES = 200
_LONGEST_INDEX_ENTRY = 2400
# By trace id, then by span id.
Traces = dict[str, dict[str, Packed]]


@dataclass
class IngestCounts:
    """What became of the spans or scores that were offered. Add two with `+`."""

    # New, or a version that changed what was known.
    stored: int = 0
    known: int = 0
    # How many were rejected for each reason. A reason reads like "it has no trace id".
    reasons: Counter[str] = field(default_factory=Counter)
    # The traces of those stored or known.
    trace_ids: set[str] = field(default_factory=set)

    @property
    def rejected(self) -> int:
        """How many were rejected."""
        return self.reasons.total()

    def __add__(self, other: "IngestCounts") -> "IngestCounts":
        return IngestCounts(
            self.stored + other.stored,
            self.known + other.known,
            self.reasons + other.reasons,
            self.trace_ids | other.trace_ids,
        )


def store_spans(session: Session, project_id: UUID, spans: Iterable[Span]) -> IngestCounts:
    """Store spans, which may come in any order and any number of times.

    A bad span costs only itself. Raises EvidenceBudgetFull if the project is at its budget and the
    batch would add to it, and TooLarge past LARGEST_BATCH. Either way nothing is stored.
    """
    counts = IngestCounts()
    arrived = _pack_all(spans, counts)
    if not arrived:
        return counts
    budget, freed = lock_evidence(session, project_id), 0
    if has_waiting_logs(session, project_id):
        arrived, freed = _with_waiting_logs(session, project_id, arrived)
    stored = rows.read_traces(session, project_id, {packed.span.trace_id for packed in arrived})
    keys = {trace_id: it.key for trace_id, it in stored.items()}
    if full := {trace_id: it.key for trace_id, it in stored.items() if it.span_count >= MOST_SPANS}:
        arrived = _without_overflow(session, full, arrived, counts)
        left = {packed.span.trace_id for packed in arrived}
        keys = {trace_id: key for trace_id, key in keys.items() if trace_id in left}
    traces = rows.read_outlines(session, keys)
    replaced = _read_those_that_differ(session, keys, traces, arrived)
    changed = _take(traces, arrived, counts)
    written = [packed for spans in changed.values() for packed in spans.values()]
    replaced = [old for old in replaced if old.span.span_id in changed.get(old.span.trace_id, ())]
    added = sum([new.size_bytes for new in written]) - sum([old.size_bytes for old in replaced])
    signatures = _Signatures(session, stored, traces, changed)
    spend(session, budget, added + signatures.added_bytes - freed)
    if written:
        rows.delete_spans(session, keys, [old.span for old in replaced])
        _SummaryWriter(session, project_id, list(changed)).write(keys, traces, changed, signatures)
    return counts


def store_scores(session: Session, project_id: UUID, scores: Iterable[Score]) -> IngestCounts:
    """Store scores, also before their traces arrive. Raises EvidenceBudgetFull."""
    counts, arrived = IngestCounts(), []
    for score in scores:
        try:
            arrived.append(_checked(score))
        except Rejected as reason:
            counts.reasons[str(reason)] += 1
    if not arrived:
        return counts
    budget = lock_evidence(session, project_id)
    counts.trace_ids = {score.trace_id for score in arrived}
    known = {_identity(old): old for old in rows.read_scores(session, project_id, counts.trace_ids)}
    count_before, changed = len(known), {}
    for score in arrived:
        old = known.get(_identity(score))
        is_current = old is None or score.version >= old.version
        if is_current and score != old:
            known[_identity(score)] = changed[_identity(score)] = score
        if is_current and (old is None or score.value != old.value):
            counts.stored += 1
        else:
            counts.known += 1
    spend(session, budget, SCORE_BYTES * (len(known) - count_before))
    if changed:
        _write_scores(session, project_id, list(changed.values()))
        keys = rows.trace_keys(session, project_id, {score.trace_id for score in changed.values()})
        _SummaryWriter(session, project_id, list(keys)).update(
            keys, rows.read_outlines(session, keys)
        )
    return counts


def store_logs(session: Session, project_id: UUID, logs: Iterable[SpanLog]) -> IngestCounts:
    """Add events to their spans, or keep them until those arrive. Raises EvidenceBudgetFull."""
    counts, arrived = IngestCounts(), dict[SpanAddress, list[SpanEvent]]()
    for log in logs:
        try:
            # As it would be stored, so that it is known when it comes again.
            fit = pack(Span(log.trace_id, log.span_id, events=[log.event])).span
            arrived.setdefault((fit.trace_id, fit.span_id), []).extend(fit.events)
        except Rejected as reason:
            counts.reasons[str(reason)] += 1
    if not arrived:
        return counts
    budget = lock_evidence(session, project_id)
    counts.trace_ids = {trace_id for trace_id, _ in arrived}
    keys = rows.trace_keys(session, project_id, counts.trace_ids)
    found = rows.read_whole(session, keys, [Span(*it) for it in arrived if it[0] in keys])
    stored = {_address(old): old.span for old in found}
    waited, freed = take_waiting_logs(session, project_id, arrived.keys() - stored.keys())
    changed, waiting = [], {}
    for address, events in arrived.items():
        old = stored.get(address) or Span(*address, events=waited.get(address, []))
        new = with_events(old, events)
        added = len(new.events) - len(old.events)
        counts.stored, counts.known = counts.stored + added, counts.known + len(events) - added
        if address not in stored:
            waiting[address] = new.events_json
        elif added:
            changed.append(replace(new, version=old.version + 1))
    spend(session, budget, keep_waiting_logs(session, project_id, waiting) - freed)
    store_spans(session, project_id, changed)
    return counts


def _address(packed: Packed) -> SpanAddress:
    return packed.span.trace_id, packed.span.span_id


def _with_waiting_logs(
    session: Session, project_id: UUID, arrived: list[Packed]
) -> tuple[list[Packed], int]:
    """Return the spans with the events that waited for them, and the bytes that those took."""
    events, freed = take_waiting_logs(session, project_id, set(map(_address, arrived)))
    joined = [
        pack(with_events(new.span, own)) if (own := events.get(_address(new))) else new
        for new in arrived
    ]
    return joined, freed


def rewrite_spans(
    session: Session, project_id: UUID, keys: dict[str, int], spans: list[Packed]
) -> None:
    """Replace stored spans, and rewrite their traces' summaries. The evidence must be locked."""
    traces = rows.read_outlines(session, keys)
    for new in spans:
        traces[new.span.trace_id][new.span.span_id] = new
    rows.delete_spans(session, keys, [new.span for new in spans])
    rows.copy_spans(session, keys, spans)
    _SummaryWriter(session, project_id, list(keys)).update(keys, traces)


def _pack_all(spans: Iterable[Span], counts: IngestCounts) -> list[Packed]:
    packed, size = [], 0
    for span in spans:
        try:
            packed.append(one := pack(span))
            size += one.size_bytes
        except Rejected as reason:
            counts.reasons[str(reason)] += 1
        if size > LARGEST_BATCH:
            raise TooLarge(
                f"With its resource attributes repeated for each span, this batch is over "
                f"{LARGEST_BATCH // 2**20} MiB. Send fewer spans at a time, or shorter attributes."
            )
    return packed


def _without_overflow(
    session: Session, full: dict[str, int], arrived: list[Packed], counts: IngestCounts
) -> list[Packed]:
    """Reject new spans of full traces early, since reading such a trace takes a second."""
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
        counts.reasons[_full_trace()] += overflow
    return kept


def _full_trace() -> str:
    return f"its trace already has {MOST_SPANS:,} spans"


def _read_those_that_differ(
    session: Session, keys: dict[str, int], traces: Traces, arrived: list[Packed]
) -> list[Packed]:
    """Replace the outlines of changed spans by the whole spans, which a merge needs."""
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


def _take(traces: Traces, arrived: list[Packed], counts: IngestCounts) -> Traces:
    """Add the spans to their traces, and return those that must be written."""
    changed: Traces = {}
    for new in arrived:
        trace_id, span_id = new.span.trace_id, new.span.span_id
        spans = traces.setdefault(trace_id, {})
        old = spans.get(span_id)
        if old is None and len(spans) >= MOST_SPANS:
            counts.reasons[_full_trace()] += 1
            continue
        if old and _adds(new, old):
            new = merged(old, new)
        if old is None or _adds(new, old):
            spans[span_id] = changed.setdefault(trace_id, {})[span_id] = new
        if old and new.fingerprint == old.fingerprint:
            counts.known += 1
        else:
            counts.stored += 1
        counts.trace_ids.add(trace_id)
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


class _Signatures:
    """Works out the signatures of the traces that a batch changes."""

    def __init__(
        self, session: Session, stored: dict[str, rows.StoredTrace], traces: Traces, changed: Traces
    ) -> None:
        self._changed = changed
        self._sizes = {
            trace_id: signature_size(sum([it.size_bytes for it in traces[trace_id].values()]))
            for trace_id in changed
        }
        before = {it: stored[it].signature for it in changed if it in stored}
        self.added_bytes = sum(self._sizes.values()) - sum(map(len, before.values()))
        self._kept = {it: old for it, old in before.items() if len(old) == self._sizes[it]}
        # A signature cannot grow, so it is made anew each time that its trace has doubled.
        resized = {it: stored[it].key for it in before if it not in self._kept and self._sizes[it]}
        self._stored_texts = rows.read_texts(session, resized)

    def of(self, trace_id: str) -> bytes:
        """Return a trace's new signature. It asks nothing of the database."""
        texts = texts_of([packed.span for packed in self._changed[trace_id].values()])
        texts += self._stored_texts.get(trace_id, ())
        return signature_of(texts, self._sizes[trace_id], self._kept.get(trace_id))


class _SummaryWriter:
    """Writes new spans, and their traces' summaries, while the project's evidence is locked."""

    def __init__(self, session: Session, project_id: UUID, trace_ids: list[str]) -> None:
        self._session, self._project_id, self._now = session, project_id, clock.now()
        self._scores: dict[str, list[Score]] = {}
        for score in rows.read_scores(session, project_id, trace_ids):
            self._scores.setdefault(score.trace_id, []).append(score)

    def write(
        self, keys: dict[str, int], traces: Traces, changed: Traces, signatures: _Signatures
    ) -> None:
        """Write the changed spans. `keys` has the traces that were stored before."""
        new_ids = [trace_id for trace_id in changed if trace_id not in keys]
        new_keys = dict(zip(new_ids, rows.new_trace_keys(self._session, len(new_ids)), strict=True))
        summaries = []

        def spans() -> Iterator[Packed]:
            # Postgres takes in one trace's spans while Python works out its summary.
            for trace_id, its_spans in changed.items():
                yield from its_spans.values()
                if key := new_keys.get(trace_id):
                    summary = TraceSummary(its_spans.values())
                    summaries.append(self._row(key, summary, signatures))

        rows.copy_spans(self._session, keys | new_keys, spans())
        if summaries:
            rows.copy_summaries(self._session, summaries)
        self.update(keys, {it: traces[it] for it in changed if it in keys}, signatures)

    def update(
        self, keys: dict[str, int], traces: Traces, signatures: _Signatures | None = None
    ) -> None:
        """Rewrite the summaries of stored traces, given at least an outline of each span."""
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
            span.resource, span.output = whole.span.resource, whole.span.output
        updated = [self._row(keys[it], summary, signatures) for it, summary in summaries.items()]
        rows.update_summaries(self._session, updated)

    def _row(self, key: int, summary: TraceSummary, signatures: _Signatures | None) -> Json:
        trace_id = summary.lead.trace_id
        values = summary.columns(self._scores.get(trace_id, ()))
        values.update(key=key, project_id=self._project_id, trace_id=trace_id)
        values.update(dated_at=values["started_at"] or self._now, changed_at=self._now)
        values["signature"] = signatures.of(trace_id) if signatures else None
        return values


def store_batch(
    session: Session, project_id: UUID, batch: ImportBatch, report: ImportReport
) -> None:
    """Store a batch from a trace file, and add its counts to the report."""
    _add(store_spans(session, project_id, _with_versions_joined(batch.spans)), report)
    _add(store_scores(session, project_id, batch.scores), report.scores)
    _add(store_logs(session, project_id, batch.logs), report.logs)


def _with_versions_joined(spans: list[Span]) -> list[Span]:
    """Merge the versions of each span, so that a run's `post` and `patch` count as one."""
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


def _add(stored: IngestCounts, counts: ImportCounts) -> None:
    counts.stored += stored.stored
    counts.known += stored.known
    for reason, count in stored.reasons.items():
        counts.reject(reason, count)
