"""Cases in an Excel workbook."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from app.core.errors import InvalidInput, RatchetError, TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.integrations.case_files.columns import ColumnChoice, header_tests
from app.integrations.case_files.context import ReadContext
from app.integrations.case_files.rows import CaseRecords, TableRow
from app.integrations.case_files.workbook_size import HEADER_WITHIN, LAST_ROW, CheckedArchive

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_NUMBER_FORMAT = re.compile(r"(?P<whole>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")

# A sheet, the number of a row, and its cells.
_Header = tuple[Any, int, list[str]]


class _Texts:
    """Counts the text that it reads, since any number of cells may share one long text."""

    def __init__(self, name: str) -> None:
        self._name, self._length = name, 0

    def of(self, cells: tuple[Any, ...]) -> list[str]:
        self._length += sum(len(cell.value) for cell in cells if isinstance(cell.value, str))
        if self._length > LARGEST_REQUEST:
            raise TooLarge(f"{self._name} holds over {LARGEST_REQUEST // 2**20} MiB of text.")
        return [_as_typed(cell) for cell in cells]


def read_workbook(content: bytes, context: ReadContext) -> CaseRecords:
    return CaseRecords(_rows(content, context), "row")


def _rows(content: bytes, context: ReadContext) -> Iterator[tuple[int, TableRow]]:
    name = context.name
    with _sheets(content, name) as sheets:
        (sheet, header_row, header), *others = _headers(sheets, context.choice, name)
        if others:
            context.remark(
                f"Ratchet read the sheet {sheet.title} of {name}, and not "
                f"{', '.join(other.title for other, _, _ in others)}."
            )
        names = tuple(each.strip() for each in header)
        yield header_row, TableRow(names, [])
        _, is_input, is_expected = header_tests(context.choice)
        used = [index for index, it in enumerate(names) if is_input([it]) or is_expected([it])]
        below = sheet.iter_rows(min_row=header_row + 1, max_col=len(header))
        typed = _Texts(name)
        for number, cells in enumerate(islice(below, LAST_ROW), header_row + 1):
            texts = typed.of(cells)
            if any(map(str.strip, texts)) and tuple(text.strip() for text in texts) != names:
                if any(isinstance(cells[index].value, date) for index in used):
                    context.remark(f"{name} has cells that hold dates. They read as 2026-03-31.")
                yield number, TableRow(names, texts)


@contextmanager
def _sheets(content: bytes, name: str) -> Iterator[list[Any]]:
    # Loaded only for a workbook, since it takes a third of a second.
    from openpyxl.reader.excel import ExcelReader

    try:
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        reader.archive = CheckedArchive(content, name)
        with warnings.catch_warnings(action="ignore"):
            reader.read()
        yield [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    except RatchetError:
        raise
    # openpyxl lets through whatever zipfile, its XML parser or its own lookups raise.
    except Exception:
        raise InvalidInput(
            f"{name} is a damaged, protected or older workbook, or another kind of archive. "
            "Save the cases as .xlsx, CSV or JSONL."
        ) from None


def _headers(sheets: list[Any], choice: ColumnChoice, name: str) -> list[_Header]:
    """Each sheet that has one. Failing that, the widest early row, for an error to name."""
    early: list[_Header] = []
    typed = _Texts(name)
    for sheet in sheets:
        # Many writers state a wrong size.
        sheet.reset_dimensions()
        filled = (
            (sheet, number, typed.of(cells))
            for number, cells in enumerate(islice(sheet.iter_rows(), LAST_ROW), 1)
            if any(cell.value is not None for cell in cells)
        )
        early += islice(filled, HEADER_WITHIN)
    if not early:
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    for is_header in header_tests(choice):
        first_of_sheet: dict[str, _Header] = {}
        for row in early:
            if is_header(row[2]):
                first_of_sheet.setdefault(row[0].title, row)
        if first_of_sheet:
            return list(first_of_sheet.values())
    return [max(early, key=lambda row: sum(map(bool, row[2])))]


def _as_typed(cell: Any) -> str:
    """Excel keeps 007, 1.50 and 15% as a number and a format. An error such as #N/A is empty."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time | timedelta):
        return str(value)
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value))


def _number(value: float, number_format: str) -> str:
    """Pads as the format does, but never rounds."""
    # Excel itself shows 15 digits, which hides binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    shown = _NUMBER_FORMAT.fullmatch(number_format)
    if not shown:
        return f"{number:f}"
    whole, _, decimals = f"{abs(number).scaleb(2 if shown['percent'] else 0):f}".partition(".")
    decimals = decimals.ljust(len(shown["decimals"] or ""), "0")
    digits = whole.zfill(len(shown["whole"])) + (f".{decimals}" if decimals else "")
    return f"{'-' if number < 0 else ''}{digits}{shown['percent']}"
