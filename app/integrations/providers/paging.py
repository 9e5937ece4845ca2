"""Paging through a provider's rows, with guards against pages that never end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.integrations.providers.failures import ProviderFailure, ReplyTooLarge

ProviderRow = dict[str, Any]

_MOST_EMPTY_PAGES = 200
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class RowPage:
    """One page of rows, as the provider wrote them."""

    rows: list[ProviderRow]
    # None on the last page.
    cursor: str | None


def page_of(reply: Any, rows_at: str, cursor_at: str = "") -> RowPage:
    """Return the page in a reply, given the dotted paths of its rows and its cursor."""
    rows, cursor = value_at(reply, rows_at), cursor_at and value_at(reply, cursor_at)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ProviderFailure(
            f"The provider's reply has no list of {rows_at}. "
            "Check that the connection's URL is that provider's API."
        )
    return RowPage(rows, str(cursor) if cursor else None)


def value_at(value: Any, path: str) -> Any:
    """Return the value at a dotted path in JSON, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


class CursorTracker:
    """Follows cursors, and fails where paging would never end or would skip rows."""

    def __init__(self, start: str | None, is_sparse: bool) -> None:
        self._cursors = {start}
        self._most_empty = _MOST_EMPTY_PAGES if is_sparse else 0
        self._empty = 0

    def after(self, page: RowPage) -> str | None:
        """Return the cursor of the next page, or None after the last."""
        if page.cursor is None:
            return None
        if page.cursor in self._cursors:
            raise ProviderFailure("The provider repeated a cursor, so its pages would never end.")
        self._empty = 0 if page.rows else self._empty + 1
        if self._empty > self._most_empty:
            what = "an empty page" if self._empty == 1 else f"{self._empty} empty pages in a row"
            raise ProviderFailure(f"The provider sent {what}, yet says that more follow.")
        self._cursors.add(page.cursor)
        return page.cursor


def all_rows(
    get_page: Callable[[str | None, int], RowPage], size: int, is_sparse: bool = False
) -> list[ProviderRow]:
    """Return the rows of all pages.

    `get_page` takes a cursor and a page size, which shrinks while replies are too large.
    """
    rows: list[ProviderRow] = []
    cursor, trail = None, CursorTracker(None, is_sparse)
    while True:
        try:
            page = get_page(cursor, size)
        except ReplyTooLarge:
            if size == 1:
                raise
            size = max(size // 8, 1)
            continue
        rows += page.rows
        if len(rows) > _MOST_ROWS:
            raise ReplyTooLarge(f"It has over {_MOST_ROWS:,} spans or scores.")
        if (cursor := trail.after(page)) is None:
            return rows
