"""Reads and writes spans and summaries in bulk, straight through the database driver."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

import orjson
import psycopg
from psycopg.adapt import PyFormat, Transformer
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.database import Base, Json
from app.domain.traces.models import SpanRow, Trace
from app.domain.traces.packing import OUTLINE, TEXTS, Packed
from app.domain.traces.signatures import SEARCHED
from app.integrations.trace_formats import Score, Span, SpanEvent, SpanKind, SpanStatus

_BOOKKEEPING = ("trace_key", "fingerprint", "size_bytes", "version", "scores")
_SPAN = (*_BOOKKEEPING, *OUTLINE, *TEXTS, "details")
_SUMMARY = tuple(Trace.__table__.c.keys())
_KEPT = ("key", "project_id", "trace_id", "dated_at", "signature")
_REWRITTEN = [name for name in _SUMMARY if name not in _KEPT]

# The subqueries' limits and offsets keep them look-ups, however stale the statistics are.
_EACH_ID = "json_array_elements_text(%(ids)s::json) AS wanted"
_OF_TRACES = """json_array_elements_text(%(keys)s::json) AS wanted,
    LATERAL (SELECT * FROM spans WHERE trace_key = wanted::int8 OFFSET 0) AS found"""
_AT_ADDRESSES = """json_array_elements(%(addresses)s::json) AS wanted,
    LATERAL (SELECT ctid AS place, * FROM spans
    WHERE trace_key = (wanted ->> 0)::int8 AND span_id = wanted ->> 1 LIMIT 1) AS found"""
# IS TRUE hides the index by date, which looks as good for a project that the statistics lack.
_WITH_IDS = f"""{_EACH_ID}, LATERAL (SELECT * FROM traces
    WHERE trace_id = wanted AND (project_id = %(project)s) IS TRUE LIMIT 1) AS found"""
_TRACE_KEYS = f"SELECT wanted, key FROM {_WITH_IDS}"
_STORED_TRACES = f"SELECT wanted, key, span_count, coalesce(signature, '') FROM {_WITH_IDS}"
_SCORES = f"""SELECT found.* FROM {_EACH_ID}, LATERAL (
    SELECT trace_id, key, value, nullif(span_id, ''), nullif(source_id, ''), version FROM scores
    WHERE project_id = %(project)s AND trace_id = wanted OFFSET 0) AS found"""
_UPDATE = f"""UPDATE traces SET {", ".join(f"{name} = new.{name}" for name in _REWRITTEN)},
    dated_at = coalesce(new.started_at, traces.dated_at),
    signature = coalesce(new.signature, traces.signature)
    FROM json_populate_recordset(NULL::traces, %(rows)s::json) AS new
    WHERE traces.key = new.key AND traces.key = ANY(%(keys)s::int8[])"""
# JSON and arrays are given as their bytes. What is not listed is text.
_WIRE_TYPES = {
    "ARRAY": "bytea",
    "BIGINT": "int8",
    "BLOB": "bytea",
    "BOOLEAN": "bool",
    "CHAR(32)": "uuid",
    "DATETIME": "timestamptz",
    "DOUBLE": "float8",
    "INTEGER": "int4",
    "JSON": "bytea",
    "JSONB": "bytea",
}
_JSONB_VERSION = b"\x01"


def trace_keys(session: Session, project_id: UUID, trace_ids: Iterable[str]) -> dict[str, int]:
    """Return the internal key of each of these traces that is stored."""
    return dict(query(session, _TRACE_KEYS, project=project_id, ids=_as_json(list(trace_ids))))


class StoredTrace(NamedTuple):
    """What storing more spans needs to know of a trace. A missing signature is empty."""

    key: int
    span_count: int
    signature: bytes


def read_traces(
    session: Session, project_id: UUID, trace_ids: Iterable[str]
) -> dict[str, StoredTrace]:
    """Return each of these traces that is stored, by its id."""
    found = query(session, _STORED_TRACES, project=project_id, ids=_as_json(list(trace_ids)))
    return {trace_id: StoredTrace(*values) for trace_id, *values in found}


def new_trace_keys(session: Session, count: int) -> list[int]:
    """Reserve keys for new traces."""
    statement = "SELECT nextval('traces_key_seq') FROM generate_series(1, %(count)s)"
    return [key for (key,) in query(session, statement, count=count)] if count else []


def read_outlines(session: Session, keys: dict[str, int]) -> dict[str, dict[str, Packed]]:
    """Return spans without their texts and details, by trace id and span id."""
    found: dict[str, dict[str, Packed]] = {trace_id: {} for trace_id in keys}
    for packed in _read(session, keys, (*_BOOKKEEPING, *OUTLINE), None):
        found[packed.span.trace_id][packed.span.span_id] = packed
    return found


def read_whole(
    session: Session, keys: dict[str, int], only: list[Span] | None = None
) -> list[Packed]:
    """Return the whole spans of these traces, or `only` some of them."""
    return _read(session, keys, _SPAN, only)


def read_scores(session: Session, project_id: UUID, trace_ids: Iterable[str]) -> list[Score]:
    """Return the scores that were sent apart from these traces."""
    found = query(session, _SCORES, project=project_id, ids=_as_json(list(trace_ids)))
    return [Score(*row) for row in found]


def read_texts(session: Session, keys: dict[str, int]) -> dict[str, list[str]]:
    """Return the texts in which a search looks, by trace id."""
    found: dict[int, list[str]] = {key: [] for key in keys.values()}
    if found:
        statement = f"SELECT trace_key, {', '.join(SEARCHED)} FROM {_OF_TRACES}"
        for key, *texts in query(session, statement, keys=_as_json(list(found))):
            found[key] += filter(None, texts)
    return {trace_id: found[key] for trace_id, key in keys.items()}


def delete_spans(session: Session, keys: dict[str, int], spans: Collection[Span]) -> None:
    """Delete the stored versions of these spans."""
    if spans:
        statement = f"DELETE FROM spans WHERE ctid = ANY(ARRAY(SELECT place FROM {_AT_ADDRESSES}))"
        query(session, statement, addresses=_addresses(keys, spans))


def copy_spans(session: Session, keys: dict[str, int], spans: Iterable[Packed]) -> None:
    """Insert spans."""
    with _copying(session, SpanRow, _SPAN) as write:
        for packed in spans:
            span = packed.span
            scores = orjson.dumps(span.scores) if span.scores else None
            head = (keys[span.trace_id], packed.fingerprint, packed.size_bytes, span.version)
            write((*head, scores, *packed.values, packed.details))


def copy_summaries(session: Session, summaries: Iterable[Json]) -> None:
    """Insert rows of Trace. The dictionaries are changed on the way."""
    values = itemgetter(*_SUMMARY)
    with _copying(session, Trace, _SUMMARY) as write:
        for summary in summaries:
            summary.update(scores=_jsonb(summary["scores"]), labels=_jsonb(summary["labels"]))
            summary["agents"] = _text_array(tuple(summary["agents"]))
            write(values(summary))


def update_summaries(session: Session, summaries: list[Json]) -> None:
    """Rewrite rows of Trace. One without a signature keeps its own."""
    if summaries:
        rows = orjson.dumps(summaries, default=_as_bytea).decode()
        query(session, _UPDATE, rows=rows, keys=[it["key"] for it in summaries])


def update_signatures(session: Session, signatures: dict[int, bytes]) -> None:
    """Replace the signatures of the traces with these keys."""
    statement = """UPDATE traces SET signature = new.signature
        FROM unnest(%(keys)s::int8[], %(signatures)b::bytea[]) AS new (key, signature)
        WHERE traces.key = new.key AND traces.key = ANY(%(keys)s::int8[])"""
    query(session, statement, keys=list(signatures), signatures=list(signatures.values()))


def _as_bytea(value: bytes) -> str:
    return f"\\x{value.hex()}"


def _addresses(keys: dict[str, int], spans: Collection[Span]) -> str:
    return _as_json(list({(keys[span.trace_id], span.span_id) for span in spans}))


def _read(
    session: Session, keys: dict[str, int], columns: tuple[str, ...], only: list[Span] | None
) -> list[Packed]:
    if not keys or only == []:
        return []
    trace_ids = {key: trace_id for trace_id, key in keys.items()}
    select = f"SELECT {', '.join(columns)} FROM "
    if only is None:
        stored = query(session, select + _OF_TRACES, keys=_as_json(list(trace_ids)))
    else:
        stored = query(session, select + _AT_ADDRESSES, addresses=_addresses(keys, only))
    names, found = columns[len(_BOOKKEEPING) :], []
    for key, fingerprint, size_bytes, version, scores, *rest in stored:
        values: dict[str, Any] = dict(zip(names, rest, strict=True))
        details = values.pop("details", None)
        span = Span(trace_ids[key], version=version, scores=scores or {}, **values, **details or {})
        span.status, span.kind = SpanStatus(span.status), span.kind and SpanKind(span.kind)
        if details and span.events:
            span.events = SpanEvent.all_from_json(details["events"])
        found.append(Packed(span, fingerprint, size_bytes, is_whole=details is not None))
    return found


@contextmanager
def _copying(
    session: Session, table: type[Base], columns: tuple[str, ...]
) -> Iterator[Callable[[tuple[Any, ...]], None]]:
    """Yield the function that writes a row by COPY. The session is busy until the block ends."""
    statement = f"COPY {table.__tablename__} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
    with _cursor(session, statement) as cursor, cursor.copy(statement) as copy:
        copy.set_types(_wire_types(table.__tablename__, columns))
        yield copy.write_row


def query(session: Session, statement: str, **parameters: Any) -> list[Any]:
    """Run SQL on the driver, in the session's transaction, and return its rows.

    It is planned anew each time, since a plan that was made for an empty table reads all of it.
    """
    with _cursor(session, statement) as cursor:
        cursor.execute(statement, parameters, prepare=False)
        return cursor.fetchall() if cursor.rownumber is not None else []


def _as_json(value: Any) -> str:
    """Return JSON text. Long lists are sent so too, since the driver is slow with arrays."""
    return orjson.dumps(value).decode()


def _jsonb(value: Any) -> bytes:
    return _JSONB_VERSION + orjson.dumps(value)


@lru_cache(maxsize=256)
def _text_array(texts: tuple[str, ...]) -> bytes:
    """Return a text array in Postgres's binary form. It is cached, since rows repeat a few."""
    adapter = Transformer()
    adapter.set_dumper_types([psycopg.adapters.types.get_oid("text[]")], psycopg.pq.Format.BINARY)
    return bytes(adapter.dump_sequence([list(texts)], [PyFormat.BINARY])[0] or b"")


@cache
def _wire_types(table: str, columns: tuple[str, ...]) -> list[str]:
    declared = Base.metadata.tables[table].c
    return [_WIRE_TYPES.get(str(declared[name].type), "text") for name in columns]


@contextmanager
def _cursor(session: Session, statement: str) -> Iterator[psycopg.Cursor]:
    connection: Any = session.connection().connection.driver_connection
    try:
        with connection.cursor() as cursor:
            yield cursor
    except psycopg.Error as error:
        if connection.broken:
            session.connection().invalidate(error)
        # As SQLAlchemy would raise it, so that an outage is seen as one.
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from error
