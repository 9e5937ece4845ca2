"""A Jupyter notebook's code cells, read as one Python file."""

import json
import re
from dataclasses import dataclass
from itertools import cycle

from app.syntax.grammars import is_valid_python, parse
from app.syntax.json_spans import TextRange, json_children, locate_in_json

_LONG_STRING = re.compile(r"(\"{3}.*?\"{3}|'{3}.*?'{3})", re.DOTALL)
_MAGIC = re.compile(r"^([ \t]*)[%!?]", re.MULTILINE)
_ASSIGNED_MAGIC = re.compile(r"^([\w \t,]+=[ \t]*)[%!][A-Za-z]", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    code: str
    # Of its `source` in the notebook.
    span: TextRange
    # For each line of its code, the line of the notebook.
    file_lines: list[int]


def code_cells(notebook: str) -> list[Cell]:
    """Raises ValueError for a file that is no notebook."""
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
    """Of the same length as the cell, so that positions in it are those in the cell."""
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
