"""The part of a long text that is in memory."""

import re
from typing import TextIO

_AHEAD = 2**16
_DEEPEST_INDENT = 64


class Window:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.text, self.position, self.at_end = "\n", 1, False
        self._line, self._counted = 1, 1

    def ahead(self) -> int:
        return len(self.text) - self.position

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def indent(self) -> int | None:
        """None unless the position is the first thing in its line, but for a list's marks."""
        before = self.text[max(self.position - _DEEPEST_INDENT, 0) : self.position]
        _, line_break, indent = before.rpartition("\n")
        return len(indent) if line_break and not indent.strip(" \t[,") else None

    def fill(self, ahead: int) -> None:
        """Drops what has been read, and reads on until so much lies ahead."""
        self.line()
        wanted = max(ahead - self.ahead(), 0)
        more = self._stream.read(wanted)
        kept = min(self.position, _DEEPEST_INDENT)
        self.text = self.text[self.position - kept :] + more
        self.position = self._counted = kept
        self.at_end = len(more) < wanted

    def skip(self, gap: re.Pattern[str]) -> str:
        """Moves past the gap. Returns the next character, which is empty at the end."""
        while True:
            if self.ahead() < _AHEAD and not self.at_end:
                self.fill(2 * _AHEAD)
            if found := gap.match(self.text, self.position):
                self.position = found.end()
            if self.ahead() >= _AHEAD // 2 or self.at_end:
                return self.text[self.position : self.position + 1]

    def skip_to(self, mark: re.Pattern[str]) -> None:
        """Moves past the next match, or to the end."""
        while not (found := mark.search(self.text, self.position)) and not self.at_end:
            self.position = max(self.position, len(self.text) - 2 * _DEEPEST_INDENT)
            self.fill(2 * _AHEAD)
        self.position = found.end() if found else len(self.text)
