"""Statements that go straight to the driver, in a session's transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import orjson
import psycopg
from psycopg.adapt import PyFormat, Transformer
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.database import Base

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


@contextmanager
def copying(
    session: Session, table: type[Base], columns: tuple[str, ...]
) -> Iterator[Callable[[tuple[Any, ...]], None]]:
    """Yields the function that writes a row. The session is busy until the block ends."""
    statement = f"COPY {table.__tablename__} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
    with _cursor(session, statement) as cursor, cursor.copy(statement) as copy:
        copy.set_types(_wire_types(table.__tablename__, columns))
        yield copy.write_row


def query(session: Session, statement: str, **parameters: Any) -> list[Any]:
    """Planned anew each time, since a plan that was made for an empty table reads all of it."""
    with _cursor(session, statement) as cursor:
        cursor.execute(statement, parameters, prepare=False)
        return cursor.fetchall() if cursor.rownumber is not None else []


def as_json(value: Any) -> str:
    """For long lists too: the driver takes far longer over an array."""
    return orjson.dumps(value).decode()


def jsonb(value: Any) -> bytes:
    return _JSONB_VERSION + orjson.dumps(value)


@lru_cache(maxsize=256)
def text_array(texts: tuple[str, ...]) -> bytes:
    """The driver is slow at this, and most rows hold the same few."""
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
