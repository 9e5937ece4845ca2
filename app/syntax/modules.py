"""From a file's bytes to its tree."""

import codecs
import io
import tokenize
from contextlib import suppress

from app.core.errors import InvalidInput
from app.core.text import Decoded, decode
from app.syntax.builder import Builder
from app.syntax.grammars import errors_in, is_valid_python, parse
from app.syntax.languages import Language, language_of
from app.syntax.notebooks import as_python, code_cells
from app.syntax.python import PythonReader
from app.syntax.tree import Module
from app.syntax.typescript import TypeScriptReader

# The TypeScript grammar lags behind the language, and fails on a few words of a sound file.
_LONGEST_UNREAD_BYTES = 80


class Unreadable(Exception):
    """Its message is the reason."""


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def decode_source(path: str, content: bytes) -> Decoded:
    if path.endswith(".py") and not content.startswith(codecs.BOM_UTF8):
        with suppress(SyntaxError, LookupError, ValueError):
            declared, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            if declared != "utf-8":
                return Decoded(content.decode(declared), declared)
    return decode(content, path)


def read_module(path: str, content: bytes) -> Module:
    try:
        return read_source(path, decode_source(path, content).text)
    except (InvalidInput, UnicodeError):
        raise Unreadable("not text in a known encoding") from None


def read_source(path: str, text: str) -> Module:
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
    reader.read(root)
    return reader.module


def _read_notebook(path: str, text: str) -> Module:
    try:
        cells = code_cells(text)
    except ValueError as error:
        raise Unreadable(f"not a notebook: {error}") from None
    readable = [as_python(cell) for cell in cells]
    code = b"\n".join(readable)
    reader = PythonReader(path, code, [line for cell in cells for line in cell.file_lines])
    reader.read(parse("python", code))
    for cell, read in zip(cells, readable, strict=True):
        if not read.strip() and cell.code.strip() and not cell.code.lstrip().startswith("%%"):
            reader.module.unread_line = reader.module.unread_line or cell.file_lines[0]
    return reader.module
