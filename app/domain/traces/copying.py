"""Writes rows with COPY, in its binary form."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
import psycopg
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.database import Base

# JSON is given as its bytes. What is not listed is text.
_WIRE_TYPES = {
    "ARRAY": "text[]",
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
    connection: Any = session.connection().connection.driver_connection
    try:
        with connection.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(_wire_types(table.__tablename__, columns))
            yield copy.write_row
    except psycopg.Error as error:
        if connection.broken:
            session.connection().invalidate(error)
        # As SQLAlchemy would raise it, so that an outage is seen as one.
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from error


def jsonb(value: Any) -> bytes:
    return _JSONB_VERSION + orjson.dumps(value)


@cache
def _wire_types(table: str, columns: tuple[str, ...]) -> list[str]:
    declared = Base.metadata.tables[table].c
    return [_WIRE_TYPES.get(str(declared[name].type), "text") for name in columns]
