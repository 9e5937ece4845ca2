"""Pages of records. A cursor is a position, so rows added meanwhile shift nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.core.database import Record

R = TypeVar("R", bound=Record)
Item = TypeVar("Item")
Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Page(Generic[Item]):
    """One page of a list, with the cursor of the next."""

    items: list[Item]
    next_cursor: str | None

    def shown_as(self, view: Callable[[Item], Shown]) -> "Page[Shown]":
        """Return the page with each item converted."""
        return Page([view(item) for item in self.items], self.next_cursor)


def page(
    session: Session,
    table: type[R],
    *conditions: ColumnElement[Any],
    limit: int,
    cursor: str | None,
    newest_first: bool = False,
) -> Page[R]:
    """Return one page of a table's rows that meet the conditions."""
    query = (
        select(table)
        .where(*conditions)
        .order_by(table.position.desc() if newest_first else table.position)
    )
    if cursor:
        query = query.where(
            table.position < int(cursor) if newest_first else table.position > int(cursor)
        )
    rows = list(session.scalars(query.limit(limit + 1)))
    return Page(rows[:limit], str(rows[limit - 1].position) if len(rows) > limit else None)


def page_at(items: list[Item], start: int, limit: int) -> Page[Item]:
    """Return one page of a list that is in memory. Its cursor is an index."""
    end = start + limit
    return Page(items[start:end], str(end) if items[end:] else None)
