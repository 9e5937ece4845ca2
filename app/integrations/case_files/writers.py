"""Writes cases so that reading them again loses nothing, and no cell becomes a formula."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from app.core.errors import InvalidInput
from app.integrations.case_files.cells import to_cell
from app.integrations.case_files.columns import STORED_AS

Cases = Sequence[dict[str, Any]]

_LONGEST_EXCEL_CELL = 32_767


def _table(cases: Cases, has_types: bool) -> Iterator[list[str]]:
    yield [*cases[0], STORED_AS]
    for case in cases:
        cells = [to_cell(name, value, has_types) for name, value in case.items()]
        yield [*(text for text, _ in cells), " ".join(mark for _, marks in cells for mark in marks)]


def _delimited(cases: Cases, separator: str) -> bytes:
    file = io.StringIO()
    # All quoted, so that a spreadsheet which splits at another separator splits no cell.
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows(_table(cases, has_types=False))
    # Without the mark, Excel reads it in the local code page.
    return file.getvalue().encode("utf-8-sig")


def _workbook(cases: Cases) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = list(_table(cases, has_types=True))
    if any(len(text.encode("utf-16-le")) > 2 * _LONGEST_EXCEL_CELL for row in rows for text in row):
        raise InvalidInput(
            f"A case is longer than the {_LONGEST_EXCEL_CELL:,} characters that a cell of a "
            "workbook holds. Export it as JSONL or CSV."
        )
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Cases")
    for row in rows:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(file)
    return file.getvalue()


def _objects(cases: Cases) -> list[str]:
    return [json.dumps({**case, STORED_AS: ""}, ensure_ascii=False) for case in cases]


WRITERS: dict[str, Callable[[Cases], bytes]] = {
    "jsonl": lambda cases: "".join(f"{line}\n" for line in _objects(cases)).encode(),
    "json": lambda cases: ("[\n" + ",\n".join(_objects(cases)) + "\n]\n").encode(),
    "csv": partial(_delimited, separator=","),
    "tsv": partial(_delimited, separator="\t"),
    "xlsx": _workbook,
}
