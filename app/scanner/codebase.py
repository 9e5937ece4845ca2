"""A project's files. All source is skimmed for its imports, and parsed only when it is needed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from app.core.errors import InvalidInput
from app.scanner.files import is_wide, read_file, walk
from app.scanner.found import Skipped
from app.syntax import (
    Language,
    Module,
    Unreadable,
    decode_source,
    is_notebook,
    language_of,
    read_module,
)

# Each starts with a literal word, which makes the search several times faster.
_IMPORTS = {
    Language.PYTHON: (
        re.compile(rb"from[ \t]+([\w.]+)[ \t]+import"),
        re.compile(rb"import[ \t]+(\([^)]{0,3000}|[^\n\"]{0,300})"),
    ),
    Language.TYPESCRIPT: (
        re.compile(rb"from\s*[\"']([^\"'\n]{1,300})"),
        re.compile(rb"import\s*\(\s*[\"']([^\"'\n]{1,300})"),
        re.compile(rb"require\s*\(\s*[\"']([^\"'\n]{1,300})"),
    ),
}
_WORD = re.compile(rb"\w+")
_MOST_PARSED_BYTES = 2 * 2**20

# Judges a file by its language, its content and the words of its imports.
Skimmer = Callable[[Language, bytes, set[bytes]], bool]


class Codebase:
    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.skipped: dict[str, str] = {}
        self.paths: set[str] = set()
        self.by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._importers: defaultdict[bytes, list[str]] = defaultdict(list)
        self._modules: dict[str, Module | None] = {}
        self._parsed_bytes = 0
        for found in walk(root):
            if isinstance(found, Skipped):
                self.skipped[found.path] = found.reason
            else:
                self.paths.add(found)
                self.by_name[found.rpartition("/")[2]].append(found)
        self.sources = sorted(filter(language_of, self.paths))

    def skim(self, is_promising: Skimmer) -> list[str]:
        """Learns who imports what, and returns the files that deserve a closer look."""
        promising = []
        for path in self.sources:
            language, content = language_of(path), self._searchable(path)
            assert language
            statements = [found for form in _IMPORTS[language] for found in form.findall(content)]
            words = set(_WORD.findall(b" ".join(statements)))
            for word in words:
                self._importers[word].append(path)
            if is_promising(language, content, words):
                promising.append(path)
        return promising

    def importers(self, names: Iterable[str]) -> set[str]:
        """The files whose imports hold all words of one of these names."""
        found: set[str] = set()
        for name in names:
            users = [self._importers.get(word, []) for word in _WORD.findall(name.encode())]
            found |= set(users[0]).intersection(*users[1:]) if users else set()
        return found

    def mentions(self, path: str, name: str) -> bool:
        """Or may pass it on unnamed."""
        content = self._searchable(path)
        has_star = b"import *" in content or b"export *" in content
        return has_star or re.search(re.escape(name).encode() + rb"(?!\w)", content) is not None

    def read(self, path: str) -> bytes | None:
        try:
            return read_file(self.root, path)
        except Unreadable as reason:
            self.skipped[path] = str(reason)
            return None

    def module(self, path: str) -> Module | None:
        if path not in self._modules:
            self._modules[path] = None
            with self.going_on_after(path):
                self._modules[path] = self._parse(path)
        return self._modules[path]

    @contextmanager
    def going_on_after(self, path: str) -> Iterator[None]:
        """Whatever a file holds, it must not cost the agents of the others."""
        try:
            yield
        except RecursionError:
            self.skipped[path] = "too deep a nesting"
        except Exception as error:
            self.skipped[path] = f"the scanner failed on it with {type(error).__name__}"

    def release_memory(self) -> None:
        """Trees are told apart by identity, so call this only when none is in use."""
        if self._parsed_bytes > _MOST_PARSED_BYTES:
            self._modules.clear()
            self._parsed_bytes = 0

    def ending_in(self, tail: str, near: str) -> list[str]:
        """The files whose path ends in these whole names, those nearest to `near` first."""
        named = self.by_name.get(tail.rpartition("/")[2], [])
        return nearest_first([path for path in named if f"/{path}".endswith(f"/{tail}")], near)

    def _parse(self, path: str) -> Module | None:
        if (content := self.read(path)) is None:
            return None
        self._parsed_bytes += len(content)
        try:
            module = read_module(path, content)
        except Unreadable as reason:
            self.skipped[path] = str(reason)
            return None
        if module.unread_line:
            self.skipped[path] = f"a syntax error in line {module.unread_line}; the rest was read"
        return module

    def _searchable(self, path: str) -> bytes:
        content = self.read(path) or b""
        try:
            content = decode_source(path, content).text.encode() if is_wide(content) else content
        except InvalidInput:
            self.skipped[path] = "not text in a known encoding"
        return content.replace(b"\\n", b"\n") if is_notebook(path) else content


def nearest_first(paths: Iterable[str], near: str) -> list[str]:
    def distance(path: str) -> tuple[int, int, str]:
        shared = posixpath.commonpath([posixpath.dirname(path), posixpath.dirname(near)])
        return -len(shared), path.count("/"), path

    return sorted(paths, key=distance)
