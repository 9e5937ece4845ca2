"""A project's files: which are skipped and why, who imports what, and their trees.

All source is skimmed for its imports, and parsed only when it is needed.
"""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from app.core.errors import InvalidInput
from app.core.folders import nearest_first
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
_VENDORED = {
    "node_modules", "bower_components", "site-packages", "dist-packages", "__pypackages__",
    "vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty",
}  # fmt: skip
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_BUILT = {"dist", "build", "out"}
_PACKAGE_FILES = {"package.json", "pyproject.toml", "setup.py"}
_TEST_FOLDERS = {"tests", "test", "__tests__", "__mocks__"}
_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.py|.*\.(test|spec)\.[cm]?[jt]sx?")
_LARGEST_FILE = 2**20
# Most of a notebook is its outputs.
_LARGEST_NOTEBOOK = 16 * 2**20
_MINIFIED_LINE = 500
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Codebase:
    """The files of one project, with a cache of those that were parsed."""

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
        """Index every file's imports, and return the files that are worth parsing."""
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
        """Return the files whose imports hold all words of one of these names."""
        found: set[str] = set()
        for name in names:
            users = [self._importers.get(word, []) for word in _WORD.findall(name.encode())]
            found |= set(users[0]).intersection(*users[1:]) if users else set()
        return found

    def mentions(self, path: str, name: str) -> bool:
        """Return whether a file has this name in it, or a star import that may pass it on."""
        content = self._searchable(path)
        has_star = b"import *" in content or b"export *" in content
        return has_star or re.search(re.escape(name).encode() + rb"(?!\w)", content) is not None

    def read(self, path: str) -> bytes | None:
        """Return a file's bytes, or None after recording why it was skipped."""
        try:
            return _read_file(self.root, path)
        except Unreadable as reason:
            self.skipped[path] = str(reason)
            return None

    def module(self, path: str) -> Module | None:
        """Return a file's tree, or None if it cannot be parsed."""
        if path not in self._modules:
            self._modules[path] = None
            with self.skipping_on_error(path):
                self._modules[path] = self._parse(path)
        return self._modules[path]

    @contextmanager
    def skipping_on_error(self, path: str) -> Iterator[None]:
        """Record a file as skipped if the block fails, so that the scan goes on."""
        try:
            yield
        except RecursionError:
            self.skipped[path] = "too deep a nesting"
        except Exception as error:
            self.skipped[path] = f"the scanner failed on it with {type(error).__name__}"

    def release_memory(self) -> None:
        """Drop the cached trees if they are large. No tree may be in use."""
        if self._parsed_bytes > _MOST_PARSED_BYTES:
            self._modules.clear()
            self._parsed_bytes = 0

    def ending_in(self, tail: str, near: str) -> list[str]:
        """Return the files whose path ends in these whole names, the nearest first."""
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
            content = decode_source(path, content).text.encode() if _is_wide(content) else content
        except InvalidInput:
            self.skipped[path] = "not text in a known encoding"
        return content.replace(b"\\n", b"\n") if is_notebook(path) else content


def walk(root: Path) -> Iterator[str | Skipped]:
    """Yield the path of each regular file, and what is skipped. Links are never followed."""
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Skipped(_shown(folder.rstrip("/") or "."), f"unreadable: {error.strerror}")
            continue
        is_package = any(entry.name in _PACKAGE_FILES for entry in entries)
        for entry in entries:
            path = folder + entry.name
            if entry.name in (".git", "__pycache__") or entry.name.endswith(".d.ts"):
                continue
            if reason := _reason_to_skip(entry, root, is_package):
                yield Skipped(_shown(path), reason)
            elif entry.is_dir():
                pending.append(f"{path}/")
            else:
                yield path


def is_test(path: str) -> bool:
    """Return whether a file is a test, or a test's data such as prompt.test.txt."""
    *folders, name = path.split("/")
    is_marked = ".test." in path or ".spec." in path
    return bool(is_marked or _TEST_FOLDERS.intersection(folders) or _TEST_FILE.fullmatch(name))


def _read_file(root: Path, path: str) -> bytes:
    limit = _LARGEST_NOTEBOOK if is_notebook(path) else _LARGEST_FILE
    try:
        with open(f"{root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > limit:
                raise Unreadable(f"larger than {limit // 2**20} MiB")
            content = file.readall()
    except OSError as error:
        raise Unreadable(f"unreadable: {error.strerror}") from None
    if b"\0" in content and not _is_wide(content):
        raise Unreadable("binary")
    if language_of(path) is Language.TYPESCRIPT and _is_minified(path, content):
        raise Unreadable("minified")
    return content


def _is_wide(content: bytes) -> bool:
    return content.startswith(_WIDE_MARKS)


def _is_minified(path: str, content: bytes) -> bool:
    """A long prompt makes long lines too, but it has spaces."""
    has_long_lines = len(content) > _MINIFIED_LINE * (content.count(b"\n") + 1)
    return ".min." in path.rpartition("/")[2] or (
        has_long_lines and content.count(b" ") < len(content) / 10
    )


def _reason_to_skip(entry: os.DirEntry[str], root: Path, is_package: bool) -> str | None:
    if not entry.name.isascii() and _shown(entry.name) != entry.name:
        return "its name is not UTF-8"
    if entry.is_symlink():
        return _describe_link(entry.path, root)
    if entry.is_file():
        return "a test" if _TEST_FILE.fullmatch(entry.name) else None
    if not entry.is_dir():
        return "a special file"
    if entry.name in _VENDORED or any(
        os.path.exists(f"{entry.path}/{mark}")  # noqa: PTH110
        for mark in _ENVIRONMENT_MARKS
    ):
        return "third-party code"
    if entry.name in _BUILT and is_package:
        return "build output"
    if entry.name in _TEST_FOLDERS:
        return "tests"
    return "a hidden folder" if entry.name.startswith(".") else None


def _describe_link(link: str, root: Path) -> str:
    try:
        target = Path(os.path.realpath(link, strict=True))
    except OSError:
        return "a link that loops or leads nowhere"
    return (
        "a link within the project" if target.is_relative_to(root) else "a link out of the project"
    )


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
