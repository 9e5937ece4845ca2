"""Walks a project, and says why it leaves a file or folder out."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from app.scanner.found import Skipped
from app.syntax import Language, Unreadable, is_notebook, language_of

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


def walk(root: Path) -> Iterator[str | Skipped]:
    """Paths of regular files. Links are never followed, so none can loop or lead outside."""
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
    """A test, or data that belongs to one, such as prompt.test.txt."""
    *folders, name = path.split("/")
    is_marked = ".test." in path or ".spec." in path
    return bool(is_marked or _TEST_FOLDERS.intersection(folders) or _TEST_FILE.fullmatch(name))


def read_file(root: Path, path: str) -> bytes:
    limit = _LARGEST_NOTEBOOK if is_notebook(path) else _LARGEST_FILE
    try:
        with open(f"{root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > limit:
                raise Unreadable(f"larger than {limit // 2**20} MiB")
            content = file.readall()
    except OSError as error:
        raise Unreadable(f"unreadable: {error.strerror}") from None
    if b"\0" in content and not is_wide(content):
        raise Unreadable("binary")
    if language_of(path) is Language.TYPESCRIPT and _is_minified(path, content):
        raise Unreadable("minified")
    return content


def is_wide(content: bytes) -> bool:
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
