"""What an agent keeps for itself, and the snapshots of it that evaluations see."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Text, cast, delete, exists, func, literal, or_, select
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import NotFound, TooLarge
from app.core.locks import hold
from app.domain.memory.models import FrozenEntry, MemoryEntry, any_word

LARGEST_ENTRY = 32 * 1024
MOST_ENTRIES = 10_000


@dataclass(frozen=True)
class MemoryQuery:
    """A search by words (`q`), a look-up by `key`, or neither, for all entries."""

    q: str | None = None
    key: str | None = None
    limit: int = 100
    cursor: str | None = None


@dataclass(frozen=True)
class MemoryItem:
    """An entry of a memory or of a snapshot."""

    key: str
    text: str
    # In ISO 8601.
    updated_at: str


@dataclass(frozen=True)
class MemoryPage:
    """One page of the entries that a query found."""

    items: list[MemoryItem]
    next_cursor: str | None


def record_entry(session: Session, agent_id: UUID, key: str, text: str) -> MemoryItem:
    """Store a text under a key, in place of what the key held."""
    if (size := len(text.encode())) > LARGEST_ENTRY:
        raise TooLarge(
            f"The text has {size:,} bytes, and an entry holds {LARGEST_ENTRY:,}. "
            "Split it over several keys."
        )
    _lock(session, agent_id)
    entry = session.get(MemoryEntry, {"agent_id": agent_id, "key": key})
    if entry is None:
        count = select(func.count()).where(MemoryEntry.agent_id == agent_id)
        if session.scalars(count).one() >= MOST_ENTRIES:
            raise TooLarge(f"An agent's memory holds {MOST_ENTRIES:,} entries. Forget some first.")
        entry = MemoryEntry(agent_id=agent_id, key=key)
    if entry.text != text:
        entry.text, entry.updated_at = text, clock.now()
    session.add(entry)
    session.flush()
    return _shown(entry)


def forget_entry(session: Session, agent_id: UUID, key: str) -> MemoryItem:
    """Remove an entry, and return it."""
    _lock(session, agent_id)
    keyed = delete(MemoryEntry).where(MemoryEntry.agent_id == agent_id, MemoryEntry.key == key)
    if (entry := session.scalar(keyed.returning(MemoryEntry))) is None:
        raise NotFound(f"The agent's memory has no entry with the key {key!r}.")
    return _shown(entry)


def search_memory(session: Session, agent_id: UUID, query: MemoryQuery) -> MemoryPage:
    """Return the entries of an agent's memory that a query finds."""
    return _search(session, MemoryEntry, MemoryEntry.agent_id == agent_id, query)


def freeze_memory(session: Session, agent_id: UUID) -> str | None:
    """Store a snapshot of an agent's memory, and return its digest, or None if it is empty."""
    _lock(session, agent_id)
    own = MemoryEntry.agent_id == agent_id
    each = _sha256(cast(func.json_build_array(MemoryEntry.key, MemoryEntry.text), Text))
    ordered = aggregate_order_by(literal(""), MemoryEntry.key.collate("C"))
    digest: str | None = session.scalar(select(_sha256(func.string_agg(each, ordered))).where(own))
    if digest and not session.scalar(select(exists().where(FrozenEntry.digest == digest))):
        columns = MemoryEntry.key, MemoryEntry.text, MemoryEntry.updated_at
        copy = insert(FrozenEntry).from_select(
            ["digest", "key", "text", "updated_at"], select(literal(digest), *columns).where(own)
        )
        session.execute(copy.on_conflict_do_nothing())
    return digest


def search_frozen_memory(session: Session, digest: str | None, query: MemoryQuery) -> MemoryPage:
    """Return what a query found in the memory when the snapshot was taken."""
    return _search(session, FrozenEntry, FrozenEntry.digest == digest, query)


def _search(
    session: Session,
    table: type[MemoryEntry | FrozenEntry],
    owner: ColumnElement[bool],
    asked: MemoryQuery,
) -> MemoryPage:
    q, key, limit = asked.q, asked.key, asked.limit
    query = select(table).where(owner)
    if key is not None:
        query = query.where(table.key == key)
    if q and q.strip():
        words = any_word(q)
        # For parts of words, and for scripts without spaces, which Postgres does not split.
        whole = (table.key + " " + table.text).icontains(q.strip(), autoescape=True)
        query = query.where(or_(table.words.bool_op("@@")(words), whole))
        query = query.order_by(func.ts_rank(table.words, words).desc())
    start = int(asked.cursor or 0)
    entries = session.scalars(query.order_by(table.key).offset(start).limit(limit + 1)).all()
    return MemoryPage(
        [_shown(entry) for entry in entries[:limit]],
        str(start + limit) if len(entries) > limit else None,
    )


def _shown(entry: Any) -> MemoryItem:
    return MemoryItem(entry.key, entry.text, entry.updated_at.isoformat())


def _sha256(text: ColumnElement[Any]) -> ColumnElement[Any]:
    return func.encode(func.sha256(func.convert_to(text, "UTF8")), "hex")


def _lock(session: Session, agent_id: UUID) -> None:
    """Lock an agent's memory, so that a snapshot holds exactly what its digest was taken of."""
    hold(session, f"memory {agent_id}")
