"""Pages of rows, and the signs that paging has gone wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.integrations.providers.failures import ProviderFailure, TooLarge

Row = dict[str, Any]

_MOST_EMPTY_PAGES = 200
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    # None on the last page.
    cursor: str | None


def page_of(reply: Any, rows_at: str, cursor_at: str = "") -> Page:
    """The arguments are dotted paths into the reply."""
    rows, cursor = dig(reply, rows_at), cursor_at and dig(reply, cursor_at)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ProviderFailure(
            f"The provider's reply has no list of {rows_at}. "
            "Check that the connection's URL is that provider's API."
        )
    return Page(rows, str(cursor) if cursor else None)


def dig(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Trail:
    """Follows cursors, and objects where that would go on for ever or pass over rows."""

    def __init__(self, start: str | None, is_sparse: bool) -> None:
        self._cursors = {start}
        self._most_empty = _MOST_EMPTY_PAGES if is_sparse else 0
        self._empty = 0

    def after(self, page: Page) -> str | None:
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
    get_page: Callable[[str | None, int], Page], size: int, is_sparse: bool = False
) -> list[Row]:
    """`get_page` takes a cursor and a size, which shrinks while replies are too large."""
    rows: list[Row] = []
    cursor, trail = None, Trail(None, is_sparse)
    while True:
        try:
            page = get_page(cursor, size)
        except TooLarge:
            if size == 1:
                raise
            size = max(size // 8, 1)
            continue
        rows += page.rows
        if len(rows) > _MOST_ROWS:
            raise TooLarge(f"It has over {_MOST_ROWS:,} spans or scores.")
        if (cursor := trail.after(page)) is None:
            return rows
