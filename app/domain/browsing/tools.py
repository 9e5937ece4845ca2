"""The tools with which a model lists, searches and reads files."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from app.conversations import ToolCall, ToolDefinition, object_at, string
from app.core.text import counted, shorten
from app.domain.browsing.files import ReadableFiles

_MOST_LISTED = 200
_MOST_FILES_SEARCHED = 80
_MOST_HITS_A_FILE = 8
_LONGEST_HIT, _LONGEST_LINE = 200, 4000
_NOT_READABLE = (
    "There is no such file that you may read. Cases, data, .env files and keys are withheld."
)


def _tool(name: str, description: str, required: list[str], **fields: Any) -> ToolDefinition:
    return ToolDefinition(
        name, description, {"type": "object", "properties": fields, "required": required}
    )


_FOLDER = {"type": "string", "description": "From the project's top. By default all of it."}
TOOLS = (
    _tool("list_files", "List the files under a folder of the project.", [], folder=_FOLDER),
    _tool(
        "search_files",
        "Find the lines of the project's files that hold a text, in upper or lower case.",
        ["text"],
        text={"type": "string", "description": "Plain text, not a regular expression."},
        folder=_FOLDER,
    ),
    _tool(
        "read_file",
        "Read a file of the project. Each line starts with its number and |, which are not in it.",
        ["path"],
        path={"type": "string", "description": "From the project's top."},
        first_line={"type": "integer"},
        last_line={"type": "integer"},
    ),
)


class FileTools:
    """Runs a model's calls. A bad call gets a sentence in reply, and never raises."""

    def __init__(self, files: ReadableFiles) -> None:
        self._files = files
        # The masked lines that the model was given, by path and number.
        self.lines_shown: dict[tuple[str, int], str] = {}

    def run(self, call: ToolCall, room: int) -> str:
        """Return the result, in about `room` characters at most."""
        given = object_at(call.arguments)
        folder = _normal(string(given.get("folder")))
        if call.name == "list_files":
            return _fitted(self._listing(folder), room, "List a subfolder.") or "No files."
        if call.name == "search_files" and (text := string(given.get("text")).strip()):
            hits = self._hits(text.split("\n")[0][:_LONGEST_HIT], folder)
            return self._shown(hits, room, "Narrow the search.") or "Nothing was found."
        if call.name == "read_file" and (path := string(given.get("path"))):
            return self._read(_normal(path), given.get("first_line"), given.get("last_line"), room)
        return "That call is not valid. Check the tool's name and its arguments."

    def _listing(self, folder: str) -> list[str]:
        paths = [path for path in self._files.paths if _is_under(path, folder)]
        if len(paths) <= _MOST_LISTED:
            return paths
        start = f"{folder}/" if folder else ""
        tops = Counter("".join(path.removeprefix(start).partition("/")[:2]) for path in paths)
        return [
            f"{start}{name} ({counted(count, 'file')})" if name.endswith("/") else start + name
            for name, count in tops.items()
        ]

    def _hits(self, text: str, folder: str) -> Iterator[tuple[str, int, str, str]]:
        """It searches the masked text, so that no search can spell out a secret."""
        paths = (path for path in self._files.holding(text) if _is_under(path, folder))
        for path in islice(paths, _MOST_FILES_SEARCHED):
            lines = enumerate((self._files.text(path) or "").split("\n"), 1)
            hits = ((number, line) for number, line in lines if text.lower() in line.lower())
            for number, line in islice(hits, _MOST_HITS_A_FILE):
                yield path, number, f"{path}:{number}|", shorten(line, _LONGEST_HIT)

    def _read(self, path: str, first: Any, last: Any, room: int) -> str:
        if (text := self._files.text(path)) is None:
            return _NOT_READABLE
        lines = text.removesuffix("\n").split("\n")
        numbers = range(max(_number(first, 1), 1), min(_number(last, len(lines)), len(lines)) + 1)
        longest = min(_LONGEST_LINE, room // 2)
        wanted = ((path, n, f"{n}|", shorten(lines[n - 1], longest)) for n in numbers)
        shown = self._shown(wanted, room, "Go on with first_line.")
        return f"{path} has {counted(len(lines), 'line')}.\n{shown}"

    def _shown(self, lines: Iterable[tuple[str, int, str, str]], room: int, advice: str) -> str:
        shown: list[str] = []
        for path, number, label, line in lines:
            if (room := room - len(label + line) - 1) < 0:
                return "\n".join([*shown, f"… There is more. {advice}"])
            shown.append(label + line)
            self.lines_shown[path, number] = line
        return "\n".join(shown)


def _fitted(lines: list[str], room: int, advice: str) -> str:
    text = "\n".join(lines)
    if len(text) <= room:
        return text
    whole_lines = text[:room].rpartition("\n")[0]
    return f"{whole_lines}\n… There is more. {advice}"


def _normal(path: str) -> str:
    path = posixpath.normpath(path.strip() or ".").strip("/")
    return "" if path == "." else path


def _is_under(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _number(value: Any, default: int) -> int:
    """Models also write numbers as text, and Gemini's come as floats."""
    try:
        return int(value) or default
    except (TypeError, ValueError, OverflowError):
        return default
