"""Writes cases so that reading them again loses nothing, and no cell becomes a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from app.core.errors import InvalidInput
from app.core.nesting import check_depth
from app.integrations.case_files.columns import STORED_AS
from app.integrations.file_parsing import finite_float

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# What XML cannot hold, what it changes, and what Excel takes for an escape.
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")
_JSON, _APOSTROPHE = "json", "apostrophe"
_Cases = Sequence[dict[str, Any]]

_LONGEST_EXCEL_CELL = 32_767


def to_cell(column: str, value: Any, has_types: bool) -> tuple[str, list[str]]:
    """Return a value's text, and the marks that undo it. Typed cells need no apostrophe."""
    text, marks = "" if value is None else value, []
    if not isinstance(text, str) or _FRAGILE.search(text):
        text = _FRAGILE.sub(_escaped, json.dumps(text, ensure_ascii=False))
        marks.append(_JSON)
    if not has_types and _FORMULA.match(text):
        text = f"'{text}"
        marks.append(_APOSTROPHE)
    return text, [f"{column}:{mark}" for mark in marks]


def from_cell(column: str, text: str, marks: list[str]) -> Any:
    """Return a cell's value. One that a person has changed since is taken as it now stands."""
    if f"{column}:{_APOSTROPHE}" in marks:
        text = text.removeprefix("'")
    if f"{column}:{_JSON}" in marks:
        with suppress(ValueError, RecursionError):
            check_depth(value := json.loads(text, parse_constant=str, parse_float=finite_float))
            return value
    return text


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0][0]):04x}{found[0][1:]}".replace("_", "\\u005f")


def _table(cases: _Cases, has_types: bool) -> Iterator[list[str]]:
    yield [*cases[0], STORED_AS]
    for case in cases:
        cells = [to_cell(name, value, has_types) for name, value in case.items()]
        yield [*(text for text, _ in cells), " ".join(mark for _, marks in cells for mark in marks)]


def _delimited(cases: _Cases, separator: str) -> bytes:
    file = io.StringIO()
    # All quoted, so that a spreadsheet which splits at another separator splits no cell.
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows(_table(cases, has_types=False))
    # Without the mark, Excel reads it in the local code page.
    return file.getvalue().encode("utf-8-sig")


def _workbook(cases: _Cases) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = list(_table(cases, has_types=True))
    if any(len(text.encode("utf-16-le")) > 2 * _LONGEST_EXCEL_CELL for row in rows for text in row):
        raise InvalidInput(
            f"A case is longer than the {_LONGEST_EXCEL_CELL:,} characters that a cell of a "
            "workbook holds. Export it as JSONL or CSV."
        )
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("_Cases")
    for row in rows:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(file)
    return file.getvalue()


def _objects(cases: _Cases) -> list[str]:
    return [json.dumps({**case, STORED_AS: ""}, ensure_ascii=False) for case in cases]


WRITERS: dict[str, Callable[[_Cases], bytes]] = {
    "jsonl": lambda cases: "".join(f"{line}\n" for line in _objects(cases)).encode(),
    "json": lambda cases: ("[\n" + ",\n".join(_objects(cases)) + "\n]\n").encode(),
    "csv": partial(_delimited, separator=","),
    "tsv": partial(_delimited, separator="\t"),
    "xlsx": _workbook,
}
