"""Finds the places in a project's code that a traceback or a tool's name points to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from app.domain.browsing.files import ReadableFiles
from app.syntax import language_of

# The quotes are escaped where a traceback stands inside JSON.
_PYTHON_FRAME = re.compile(r'File \\*"([^"\n]{1,400}?)\\*", line (\d{1,7})')
_OTHER_FRAME = re.compile(r"(?<![\w./\\@~-])([\w./\\@~-]{1,400}\.(?:py|[cm]?[jt]sx?)):(\d{1,7})")
_LIBRARY = re.compile(r"(site|dist)-packages/|node_modules/|/lib/python\d")
_MOST_FRAMES = 200
_MOST_FILES_A_NAME = 20
_LINES_AROUND = 80


@dataclass(frozen=True)
class CodePlace:
    """A line of one of the project's files."""

    path: str
    line: int


def places_in_traceback(files: ReadableFiles, text: str) -> list[CodePlace]:
    """Return the project's lines that a text names, the innermost frame first."""
    frames = [*reversed(_PYTHON_FRAME.findall(text)), *_OTHER_FRAME.findall(text)]
    places = (
        CodePlace(path, int(line))
        for written, line in list(dict.fromkeys(frames))[:_MOST_FRAMES]
        if (path := _project_path(files.paths, re.sub(r"\\+", "/", written)))
    )
    return [place for place in dict.fromkeys(places) if files.text(place.path)]


def places_defining(files: ReadableFiles, name: str) -> list[CodePlace]:
    """Return where a function or a tool of this name is defined."""
    if not re.fullmatch(r"[\w-]{2,100}", name):
        return []
    definition = re.compile(
        rf"\b(def|function|class|const|let)\s+{name}\b|\bname[\"']?\s*[:=]\s*[\"']{name}[\"']"
        rf"|\b{name}\s*:\s*tool\("
    )
    return [
        CodePlace(path, text.count("\n", 0, found.start()) + 1)
        for path in islice(filter(language_of, files.holding(name)), _MOST_FILES_A_NAME)
        if (text := files.text(path)) and (found := definition.search(text))
    ]


def excerpts(files: ReadableFiles, places: Iterable[CodePlace], room: int) -> str:
    """Return the code around each place, as far as there is room. A short file comes whole."""
    shown: list[str] = []
    covered: set[CodePlace] = set()
    for place in places:
        text = files.text(place.path) or ""
        if place in covered or not text:
            continue
        lines = text.removesuffix("\n").split("\n")
        first, last = 1, len(lines)
        if len(text) > room // 3:
            first, last = max(place.line - _LINES_AROUND, 1), min(place.line + _LINES_AROUND, last)
        while first < last and len("\n".join(lines[first - 1 : last])) > room:
            is_longer_before = place.line - first > last - place.line
            first, last = (first + 1, last) if is_longer_before else (first, last - 1)
        part = "\n".join(lines[first - 1 : last])
        if part and len(part) <= room:
            room -= len(part)
            covered |= {CodePlace(place.path, number) for number in range(first, last + 1)}
            shown.append(f'<file path="{place.path}" lines="{first}-{last}">\n{part}\n</file>')
    return "\n".join(shown)


def _project_path(paths: Sequence[str], written: str) -> str | None:
    """Return the one file whose path ends most like this one, from another folder or machine."""
    parts = written.split("/")
    matches = [path for path in paths if path.rpartition("/")[2] == parts[-1]]
    # A library's file is the project's only if the project is installed as that package.
    least = 2 if _LIBRARY.search(written) else 1
    for length in range(len(parts), least - 1, -1):
        ending = "/".join(parts[-length:])
        if found := [path for path in matches if f"/{path}".endswith(f"/{ending}")]:
            return ending if ending in found else found[0] if len(found) == 1 else None
    return None
