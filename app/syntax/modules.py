"""Reads a source file or a Jupyter notebook into its tree."""

import codecs
import io
import json
import re
import tokenize
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

from app.core.errors import InvalidInput
from app.core.text import Decoded, decode
from app.syntax.builder import Builder
from app.syntax.grammars import errors_in, is_valid_python, parse
from app.syntax.json_spans import TextRange, json_children, locate_in_json
from app.syntax.languages import Language, language_of
from app.syntax.python import PythonReader
from app.syntax.tree import Module
from app.syntax.typescript import TypeScriptReader

# The TypeScript grammar lags behind the language, and fails on a few words of a sound file.
_LONGEST_UNREAD_BYTES = 80
_LONG_STRING = re.compile(r"(\"{3}.*?\"{3}|'{3}.*?'{3})", re.DOTALL)
_MAGIC = re.compile(r"^([ \t]*)[%!?]", re.MULTILINE)
_ASSIGNED_MAGIC = re.compile(r"^([\w \t,]+=[ \t]*)[%!][A-Za-z]", re.MULTILINE)


class Unreadable(Exception):
    """A file cannot be read as code. The message is the reason."""


def is_notebook(path: str) -> bool:
    """Return whether a path names a Jupyter notebook."""
    return path.lower().endswith(".ipynb")


def decode_source(path: str, content: bytes) -> Decoded:
    """Decode a file, and honour a Python file's own `coding` line."""
    if path.endswith(".py") and not content.startswith(codecs.BOM_UTF8):
        with suppress(SyntaxError, LookupError, ValueError):
            declared, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            if declared != "utf-8":
                return Decoded(content.decode(declared), declared)
    return decode(content, path)


def read_module(path: str, content: bytes) -> Module:
    """Return the tree of a file's bytes. Raises Unreadable."""
    try:
        return read_source(path, decode_source(path, content).text)
    except (InvalidInput, UnicodeError):
        raise Unreadable("not text in a known encoding") from None


def read_source(path: str, text: str) -> Module:
    """Return the tree of a file's text. Raises Unreadable."""
    try:
        return _read_notebook(path, text) if is_notebook(path) else _read_code(path, text)
    except RecursionError:
        raise Unreadable("too deep a nesting") from None


def _read_code(path: str, text: str) -> Module:
    code = text.encode()
    is_python = language_of(path) is Language.PYTHON
    # Only without JSX is <T>x a cast.
    script = "typescript" if path.lower().endswith("ts") else "tsx"
    root = parse("python" if is_python else script, code)
    reader: Builder = (PythonReader if is_python else TypeScriptReader)(path, code)
    if root.has_error and not (is_python and is_valid_python(code)):
        errors = list(errors_in(root))
        line = errors[0].start_point[0] + 1
        if is_python or any(
            error.end_byte - error.start_byte > _LONGEST_UNREAD_BYTES for error in errors
        ):
            raise Unreadable(f"a syntax error in line {line}")
        reader.module.unread_line = line
    return reader.read_module(root)


def _read_notebook(path: str, text: str) -> Module:
    try:
        cells = code_cells(text)
    except ValueError as error:
        raise Unreadable(f"not a notebook: {error}") from None
    readable = [as_python(cell) for cell in cells]
    code = b"\n".join(readable)
    reader = PythonReader(path, code, [line for cell in cells for line in cell.file_lines])
    reader.read_module(parse("python", code))
    for cell, read in zip(cells, readable, strict=True):
        if not read.strip() and cell.code.strip() and not cell.code.lstrip().startswith("%%"):
            reader.module.unread_line = reader.module.unread_line or cell.file_lines[0]
    return reader.module


@dataclass(frozen=True)
class Cell:
    """A code cell of a notebook."""

    code: str
    # Of its `source` in the notebook.
    span: TextRange
    # For each line of its code, the line of the notebook.
    file_lines: list[int]


def code_cells(notebook: str) -> list[Cell]:
    """Return a notebook's code cells. Raises ValueError for a file that is no notebook."""
    try:
        cells = json.loads(notebook)["cells"]
        spans = json_children(notebook, locate_in_json(notebook, ["cells"]).start)
        found, line, position = [], 1, 0
        for cell, (_, span) in zip(cells, spans, strict=True):
            if cell.get("cell_type") == "code" and cell.get("source") is not None:
                source = dict(json_children(notebook, span.start))["source"]
                line += notebook.count("\n", position, source.start)
                position = source.start
                found.append(_cell(notebook, source, cell["source"], line))
    except (KeyError, TypeError, IndexError, AttributeError):
        raise ValueError("it has no list of cells") from None
    return found


def as_python(cell: Cell) -> bytes:
    """Return a cell's code with its magics blanked out, and every position unchanged."""
    code = cell.code.encode(errors="replace")
    without_magics = "".join(
        piece if is_string else _ASSIGNED_MAGIC.sub(r"\g<1>0#", _MAGIC.sub(r"\1#", piece))
        for piece, is_string in zip(_LONG_STRING.split(cell.code), cycle((False, True)))
    )
    for attempt in (code, without_magics.encode(errors="replace")):
        if not parse("python", attempt).has_error or is_valid_python(attempt):
            return attempt
    return re.sub(rb"[^\n]", b" ", code)


def _cell(notebook: str, span: TextRange, source: str | list[str], line: int) -> Cell:
    if isinstance(source, str):
        return Cell(source, span, [line] * (source.count("\n") + 1))
    lines: list[int] = []
    position, begins_line = span.start, True
    for piece, (_, where) in zip(source, json_children(notebook, span.start), strict=True):
        line += notebook.count("\n", position, where.start)
        lines += [line] * (begins_line + piece[:-1].count("\n"))
        position, begins_line = where.start, piece.endswith("\n")
    return Cell("".join(source), span, lines + [line] * begins_line)
