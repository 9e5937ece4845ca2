"""Replies that say more than a table holds."""

from typing import Any


class Extended:
    """A row with some more fields, for a schema to read."""

    def __init__(self, row: object, **more: Any) -> None:
        self._row = row
        vars(self).update(more)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._row, name)
