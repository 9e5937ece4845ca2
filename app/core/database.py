"""The connection to Postgres, and what all tables share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from enum import Enum as PythonEnum
from functools import cache
from typing import Any, ClassVar, Self
from uuid import UUID, uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    DateTime,
    Engine,
    Enum,
    Identity,
    MetaData,
    Text,
    create_engine,
    event,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from app.core import clock
from app.core.errors import InvalidInput, NotFound
from app.core.settings import settings
from app.core.text import storable

Json = dict[str, Any]

# Preparing the rows of the largest dataset pauses a transaction for a few seconds.
_LONGEST_PAUSE_SECONDS = 20
_WRITTEN: ContextVar[set[str] | None] = ContextVar("written tables", default=None)
_TRIAL: ContextVar[Connection | None] = ContextVar("connection that rolls back", default=None)


class Base(DeclarativeBase):
    """The base of all tables."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: DateTime(timezone=True),
        # Not jsonb: it reorders keys, and an agent must get its input as it was written.
        Json: JSON(none_as_null=True),
        list[str]: JSON,
        PythonEnum: Enum(
            PythonEnum,
            native_enum=False,
            length=32,
            values_callable=lambda members: [member.value for member in members],
        ),
    }

    def column_values(self) -> Json:
        """Return the row's values by column name, but for those whose loading is deferred."""
        columns = self.__mapper__.column_attrs
        return {it.key: getattr(self, it.key) for it in columns if not it.deferred}


class Record(Base):
    """A row with a public id. `position` orders lists and is their cursor."""

    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4, sort_order=-3)
    position: Mapped[int] = mapped_column(BigInteger, Identity(), unique=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=clock.now, sort_order=-1)

    @classmethod
    def get(cls, session: Session, record_id: UUID | str, *, lock: bool = False) -> Self:
        """Return the row with an id, or raise NotFound. `lock` holds it for the transaction."""
        record = session.get(
            cls,
            UUID(str(record_id)),
            with_for_update={"key_share": True} if lock else None,
            populate_existing=lock,
        )
        if record is None:
            raise NotFound(f"There is no {cls.__name__.lower()} with the id {record_id}.")
        return record


@cache
def engine() -> Engine:
    """Return this process's engine for RATCHET_DATABASE_URL."""
    return make_engine(settings().database_url or "")


def make_engine(database_url: str) -> Engine:
    """Return a new engine for a database URL."""
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise InvalidInput(
            "RATCHET_DATABASE_URL must look like postgresql://user:password@host/database."
        ) from None
    made = create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        # Parameters hold users' data and credentials, and errors end up in logs.
        hide_parameters=True,
        json_serializer=lambda value: json.dumps(storable(value)),
        connect_args={"connect_timeout": 10},
    )
    event.listen(made, "connect", _limit_idle_transactions)
    event.listen(made, "after_cursor_execute", _note_write)
    return made


def _note_write(_: object, cursor: Any, __: str, ___: object, context: Any, ____: bool) -> None:
    if (written := _WRITTEN.get()) is not None and context.is_crud and cursor.rowcount:
        written.add(context.compiled.statement.table.name)


@contextmanager
def written_tables() -> Iterator[set[str]]:
    """Yield a set that gathers the tables in which this block inserts, updates or deletes rows."""
    token = _WRITTEN.set(written := set[str]())
    try:
        yield written
    finally:
        _WRITTEN.reset(token)


def _limit_idle_transactions(connection: Any, _: object) -> None:
    """A worker that freezes in a transaction must not keep its locks from its successor."""
    seconds = max(settings().lease_seconds, _LONGEST_PAUSE_SECONDS)
    connection.execute(
        f"SET idle_in_transaction_session_timeout = {min(round(seconds * 1000), 2**31 - 1)}"
    )
    connection.commit()


def allow_long_pauses(session: Session) -> None:
    """Let this transaction compute for minutes between statements, as a large draw of cases may."""
    session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '10min'"))


@contextmanager
def transaction() -> Iterator[Session]:
    """Yield a session that commits on success. Its rows stay readable afterwards."""
    bind = _TRIAL.get() or engine()
    with (
        Session(bind, expire_on_commit=False, join_transaction_mode="create_savepoint") as session,
        session.begin(),
    ):
        yield session


@contextmanager
def rolled_back() -> Iterator[None]:
    """Undo all that this thread's transactions write in the block. They see each other's rows."""
    with engine().connect() as connection:
        connection.begin()
        token = _TRIAL.set(connection)
        try:
            yield
        finally:
            _TRIAL.reset(token)
            connection.rollback()
