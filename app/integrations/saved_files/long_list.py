"""A JSON list that is too long for memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

from app.core.text import as_text

_ENOUGH = 2**20 + 2**10


class LongList:
    """Keeps its items in a temporary file, which goes when the list does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length = 0
        # Items with long lists of their own are mere outlines, and cannot be pickled.
        self._outlines: dict[int, Any] = {}

    def append(self, item: Any, is_outline: bool) -> None:
        if is_outline:
            self._outlines[self._length] = item
        else:
            pickle.dump(item, self._file)
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        position = 0
        for index in range(self._length):
            if index in self._outlines:
                yield self._outlines[index]
            else:
                self._file.seek(position)
                item = pickle.load(self._file)
                position = self._file.tell()
                yield item


def whole(value: Any) -> Any:
    """With each LongList in it as a plain one."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return [whole(item) for item in value] if isinstance(value, LongList) else value


def in_memory(value: Any) -> Any:
    """Cuts long lists and texts to somewhat more than a stored value may hold."""
    if isinstance(value, dict):
        return {in_memory(key): in_memory(item) for key, item in value.items()}
    if isinstance(value, list):
        return [in_memory(item) for item in value]
    if not isinstance(value, LongList):
        return value[:_ENOUGH] if isinstance(value, str) else value
    head, size = [], 0
    for item in value:
        head.append(in_memory(item))
        if (size := size + len(as_text(head[-1])) + 2) > _ENOUGH:
            break
    return head
