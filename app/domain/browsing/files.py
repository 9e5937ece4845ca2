"""A project's files at one commit, as far as a model may see them."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

from app.core.errors import InvalidInput
from app.domain.browsing.withheld import WithheldFiles
from app.domain.projects import ProjectSource
from app.syntax import decode_source

_LARGEST_FILE = 2**20


class ReadableFiles:
    """Paths are relative to the project. Only committed files and `changes` exist here.

    `own` are the agent's code and prompts. Its tables and examples are not taken for cases on
    suspicion alone.
    """

    def __init__(
        self,
        source: ProjectSource,
        mask: Callable[[str], str],
        *,
        own: Collection[str] = (),
        hidden: Collection[str] = (),
        changes: Mapping[str, bytes | None] | None = None,
    ) -> None:
        self._source, self._mask = source, mask
        self._own, self._hidden, self._changes = set(own), set(hidden), changes or {}
        self._withheld = WithheldFiles(source)
        self._texts: dict[str, str | None] = {}

    @cached_property
    def paths(self) -> list[str]:
        """Those that may be named. `text` may still refuse one for what it holds."""
        deleted = {path for path, content in self._changes.items() if content is None}
        present = {*self._source.paths, *self._changes} - deleted - self._hidden
        return sorted(
            path
            for path in present
            if not self._withheld.is_sealed(path)
            and (path in self._own or not self._withheld.is_named_like_data(path))
        )

    def text(self, path: str) -> str | None:
        """Return a file's masked text, or None if it is missing, withheld, binary or huge."""
        path = posixpath.normpath(path)
        if path not in self._texts:
            self._texts[path] = self._read(path) if path in self._listed else None
        return self._texts[path]

    def holding(self, words: str) -> Iterator[str]:
        """Yield the paths whose text may hold these words in any case. It still needs checking."""
        found = {*self._source.paths_holding(words), *self._changes}
        return (path for path in self.paths if path in found)

    @cached_property
    def _listed(self) -> set[str]:
        return set(self.paths)

    def _read(self, path: str) -> str | None:
        content = self._changes.get(path, b"") if path in self._changes else self._source.read(path)
        if content is None or len(content) > _LARGEST_FILE or b"\0" in content:
            return None
        try:
            text = decode_source(path, content).text.replace("\r\n", "\n")
        except InvalidInput:
            return None
        if path not in self._own and self._withheld.holds_cases(path, content, text):
            return None
        return self._mask(text)
