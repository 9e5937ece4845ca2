"""Reads traces again that an earlier release stored, since more of their attributes are known.

The evidence is the same, so each trace keeps its digest, and its reviews stay in force. Each
also gets its signature for text search.
"""

from dataclasses import replace
from uuid import UUID

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.traces import rows
from app.domain.traces.actors import may_hand_off
from app.domain.traces.budget import count_bytes, lock_evidence
from app.domain.traces.models import Rereading, Trace
from app.domain.traces.packing import pack
from app.domain.traces.signatures import signature_of, signature_size, texts_of
from app.domain.traces.storing import rewrite_spans
from app.integrations.trace_formats import SpanStatus, reread

_TRACES_A_BATCH = 200
_BYTES_A_BATCH = 8 * 2**20


def reread_some_traces() -> None:
    """Read one batch again, the newest first, if any is left."""
    with transaction() as session:
        _reread(session)


def awaits_rereading(session: Session, project_id: UUID, *conditions: ColumnElement[bool]) -> bool:
    """Return whether any of a project's traces that meet the conditions is still to be read."""
    left = session.get(Rereading, project_id)
    if left is None:
        return False
    return bool(session.scalar(select(exists().where(Trace.key <= left.through_key, *conditions))))


def _reread(session: Session) -> None:
    left = session.scalar(select(Rereading).limit(1).with_for_update(skip_locked=True))
    if left is None:
        return
    budget = lock_evidence(session, left.project_id)
    newest = (
        select(Trace.trace_id, Trace.key, Trace.size_bytes)
        .where(Trace.project_id == left.project_id, Trace.key <= left.through_key)
        .order_by(Trace.key.desc())
        .limit(_TRACES_A_BATCH)
    )
    keys, sizes, size = {}, {}, 0
    for trace_id, key, size_bytes in session.execute(newest).all():
        if size < _BYTES_A_BATCH:
            keys[trace_id], size = key, size + size_bytes
            sizes[trace_id] = signature_size(size_bytes)
    if not keys:
        session.delete(left)
        return
    changed, summarised = [], {}
    texts: dict[str, list[str]] = {trace_id: [] for trace_id in keys}
    for old in rows.read_whole(session, keys):
        before, span = pack(old.span).fingerprint, reread(old.span)
        if has_changed := (new := pack(span)).fingerprint != before:
            changed.append(replace(new, fingerprint=old.fingerprint, size_bytes=old.size_bytes))
        texts[span.trace_id] += texts_of([new.span])
        if has_changed or may_hand_off(span) or span.status is SpanStatus.ERROR:
            summarised[span.trace_id] = keys[span.trace_id]
    rewrite_spans(session, left.project_id, summarised, changed)
    stored = rows.read_traces(session, left.project_id, keys).values()
    replaced_bytes = sum(len(it.signature) for it in stored)
    rows.update_signatures(session, {keys[it]: signature_of(texts[it], sizes[it]) for it in keys})
    count_bytes(session, budget, sum(sizes.values()) - replaced_bytes)
    left.through_key = min(keys.values()) - 1
