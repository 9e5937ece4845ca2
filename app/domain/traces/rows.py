"""Spans and summaries to and from Postgres, in bulk and past the ORM."""

from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

import orjson
import psycopg
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.domain.traces.models import SpanRow, Trace
from app.domain.traces.packing import OUTLINE, TEXTS, Packed, plain_values
from app.integrations.trace_formats.span import Kind, Score, Span, Status

_BOOKKEEPING = ("trace_key", "fingerprint", "size_bytes", "version", "scores")
_COLUMNS = (*_BOOKKEEPING, *OUTLINE, *TEXTS, "details")
_AT_ADDRESSES = (
    "(trace_key, span_id) IN (SELECT * FROM unnest(CAST(:keys AS int8[]), CAST(:ids AS text[])))"
)
# In COPY's binary form, text and JSON are their UTF-8 bytes.
_WIRE_TYPES = {"BIGINT": "int8", "INTEGER": "int4", "BOOLEAN": "bool", "DOUBLE": "float8"}
_WIRE_TYPES |= {"FLOAT": "float8", "BLOB": "bytea", "JSON": "bytea"}


def trace_keys(session: Session, project_id: UUID, trace_ids: Collection[str]) -> dict[str, int]:
    # One look-up each: with stale statistics, `= ANY` reads all of a project's traces.
    query = text(
        "SELECT wanted, (SELECT key FROM traces WHERE project_id = :project AND trace_id = wanted)"
        " FROM unnest(CAST(:ids AS text[])) AS wanted"
    )
    rows = session.execute(query, {"project": project_id, "ids": list(trace_ids)})
    return {trace_id: key for trace_id, key in rows if key is not None}


def new_trace_keys(session: Session, count: int) -> list[int]:
    query = text("SELECT nextval('traces_key_seq') FROM generate_series(1, :count)")
    return list(session.scalars(query, {"count": count}))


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
        "SELECT found.* FROM unnest(CAST(:ids AS text[])) AS wanted, LATERAL ("
        " SELECT trace_id, key, value, nullif(span_id, ''), nullif(source_id, ''), version"
        " FROM scores WHERE project_id = :project AND trace_id = wanted ORDER BY key) AS found"
    )
    rows = session.execute(query, {"project": project_id, "ids": list(trace_ids)})
    return [Score(*row) for row in rows]


def delete_spans(session: Session, keys: dict[str, int], spans: Collection[Span]) -> None:
    if spans:
        session.execute(text(f"DELETE FROM spans WHERE {_AT_ADDRESSES}"), _addresses(keys, spans))


def copy_spans(session: Session, keys: dict[str, int], spans: Iterable[Packed]) -> None:
    statement = f"COPY spans ({', '.join(_COLUMNS)}) FROM STDIN (FORMAT BINARY)"
    types = [_WIRE_TYPES.get(str(SpanRow.__table__.c[name].type), "text") for name in _COLUMNS]
    connection: Any = session.connection().connection.driver_connection
    try:
        with connection.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(types)
            for packed in spans:
                span = packed.span
                scores = orjson.dumps(span.scores) if span.scores else None
                head = (keys[span.trace_id], packed.fingerprint, packed.size_bytes, span.version)
                copy.write_row((*head, scores, *plain_values(span), packed.details))
    except psycopg.Error as error:
        # As SQLAlchemy would raise it, so that an outage is seen as one.
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from error


def write_summaries(session: Session, summaries: list[dict[str, Any]]) -> None:
    columns = [column.name for column in Trace.__table__.c]
    changes = {name: f"excluded.{name}" for name in columns if name != "key"}
    changes["dated_at"] = "coalesce(excluded.started_at, traces.dated_at)"
    statement = (
        "INSERT INTO traces"
        " SELECT * FROM json_populate_recordset(NULL::traces, CAST(:rows AS json))"
        " ON CONFLICT (key) DO UPDATE SET "
    ) + ", ".join(f"{name} = {value}" for name, value in changes.items())
    session.execute(text(statement), {"rows": orjson.dumps(summaries).decode()})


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
