"""A JSON list that is too long for memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any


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
