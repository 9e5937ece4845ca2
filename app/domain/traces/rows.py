"""Spans and summaries to and from Postgres, in bulk and past the ORM."""

from collections.abc import Collection, Iterable
from functools import cache
from operator import itemgetter
from typing import Any
from uuid import UUID

import orjson
from sqlalchemy import TextClause, text
from sqlalchemy.orm import Session

from app.core.database import Json
from app.domain.traces.copying import copying, jsonb
from app.domain.traces.models import SpanRow, Trace
from app.domain.traces.packing import OUTLINE, TEXTS, Packed, plain_values
from app.integrations.trace_formats.span import Kind, Score, Span, Status

_BOOKKEEPING = ("trace_key", "fingerprint", "size_bytes", "version", "scores")
_COLUMNS = (*_BOOKKEEPING, *OUTLINE, *TEXTS, "details")
_AT_ADDRESSES = (
    "(trace_key, span_id) IN (SELECT * FROM unnest(CAST(:keys AS int8[]), CAST(:ids AS text[])))"
)
_SUMMARY = tuple(Trace.__table__.c.keys())
_IDENTITY = {"key", "project_id", "trace_id"}
# As JSON, because the driver takes ten times as long over an array.
_WANTED = "json_array_elements_text(CAST(:ids AS json)) AS wanted"


def trace_keys(session: Session, project_id: UUID, trace_ids: Collection[str]) -> dict[str, int]:
    # One look-up each: with stale statistics, `= ANY` reads all of a project's traces.
    query = text(
        f"SELECT wanted, key FROM {_WANTED}, LATERAL ("
        " SELECT key FROM traces WHERE project_id = :project AND trace_id = wanted LIMIT 1) AS it"
    )
    rows = session.execute(query, {"project": project_id, "ids": _as_json(trace_ids)})
    return dict(rows.all())


def new_trace_keys(session: Session, count: int) -> list[int]:
    query = text("SELECT array_agg(nextval('traces_key_seq')) FROM generate_series(1, :count)")
    return session.scalar(query, {"count": count}) if count else []


def read_outlines(session: Session, keys: dict[str, int]) -> dict[str, dict[str, Packed]]:
    """By trace id and span id, without texts and details."""
    found: dict[str, dict[str, Packed]] = {trace_id: {} for trace_id in keys}
    for packed in _read(session, keys, (*_BOOKKEEPING, *OUTLINE), "trace_key = ANY(:keys)"):
        found[packed.span.trace_id][packed.span.span_id] = packed
    return found


def read_whole(
    session: Session, keys: dict[str, int], only: Collection[Span] | None = None
) -> list[Packed]:
    if only is None:
        return _read(session, keys, _COLUMNS, "trace_key = ANY(:keys)")
    return _read(session, keys, _COLUMNS, _AT_ADDRESSES, _addresses(keys, only)) if only else []


def read_scores(session: Session, project_id: UUID, trace_ids: Iterable[str]) -> list[Score]:
    query = text(
        f"SELECT found.* FROM {_WANTED}, LATERAL ("
        " SELECT trace_id, key, value, nullif(span_id, ''), nullif(source_id, ''), version"
        " FROM scores WHERE project_id = :project AND trace_id = wanted ORDER BY key) AS found"
    )
    rows = session.execute(query, {"project": project_id, "ids": _as_json(trace_ids)})
    return [Score(*row) for row in rows]


def delete_spans(session: Session, keys: dict[str, int], spans: Collection[Span]) -> None:
    if spans:
        session.execute(text(f"DELETE FROM spans WHERE {_AT_ADDRESSES}"), _addresses(keys, spans))


def copy_spans(session: Session, keys: dict[str, int], spans: Iterable[Packed]) -> None:
    with copying(session, SpanRow, _COLUMNS) as write:
        for packed in spans:
            span = packed.span
            scores = orjson.dumps(span.scores) if span.scores else None
            head = (keys[span.trace_id], packed.fingerprint, packed.size_bytes, span.version)
            write((*head, scores, *plain_values(span), packed.details))


def copy_summaries(session: Session, summaries: Iterable[Json]) -> None:
    """Given a generator, Postgres indexes one summary while Python works out the next."""
    values = itemgetter(*_SUMMARY)
    with copying(session, Trace, _SUMMARY) as write:
        for summary in summaries:
            summary.update(scores=jsonb(summary["scores"]), labels=jsonb(summary["labels"]))
            write(values(summary))


def update_summaries(session: Session, summaries: list[Json]) -> None:
    if summaries:
        session.execute(_update_statement(), {"rows": orjson.dumps(summaries).decode()})


@cache
def _update_statement() -> TextClause:
    changes = {name: f"new.{name}" for name in _SUMMARY if name not in _IDENTITY}
    changes["dated_at"] = "coalesce(new.started_at, traces.dated_at)"
    return text(
        f"UPDATE traces SET {', '.join(map(' = '.join, changes.items()))}"
        " FROM json_populate_recordset(NULL::traces, CAST(:rows AS json)) AS new"
        " WHERE traces.key = new.key"
    )


def _as_json(ids: Iterable[str]) -> str:
    return orjson.dumps(list(ids)).decode()


def _addresses(keys: dict[str, int], spans: Collection[Span]) -> dict[str, Any]:
    return {
        "keys": [keys[span.trace_id] for span in spans],
        "ids": [span.span_id for span in spans],
    }


def _read(
    session: Session,
    keys: dict[str, int],
    columns: tuple[str, ...],
    condition: str,
    parameters: dict[str, Any] | None = None,
) -> list[Packed]:
    if not keys:
        return []
    trace_ids = {key: trace_id for trace_id, key in keys.items()}
    query = text(f"SELECT {', '.join(columns)} FROM spans WHERE {condition}")
    names, found = columns[len(_BOOKKEEPING) :], []
    for key, fingerprint, size_bytes, version, scores, *rest in session.execute(
        query, parameters or {"keys": list(trace_ids)}
    ):
        values = dict(zip(names, rest, strict=True))
        details = values.pop("details", None)
        span = Span(trace_ids[key], version=version, scores=scores or {}, **values, **details or {})
        span.status, span.kind = Status(span.status), span.kind and Kind(span.kind)
        encoded = None if details is None else orjson.dumps(details)
        found.append(Packed(span, fingerprint, size_bytes, encoded))
    return found
